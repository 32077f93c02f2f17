#include <iostream>

#include <dagweft/api/jobs/reference.hpp>
#include <dagweft/cli/command.hpp>

namespace dagweft::cli {
namespace {

int run_ops(const Arguments& arguments) {
  std::cout << (arguments.has("name") ? describe_op(arguments.text("name")) : list_ops());
  return 0;
}

}  // namespace

Command ops_command() {
  return {"ops",
          "List the ops, or describe one.",
          {{"name", "NAME", "An op, such as conv2d."}},
          run_ops};
}

}  // namespace dagweft::cli
