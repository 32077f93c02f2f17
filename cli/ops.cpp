#include <iostream>

#include <dagweft/cli/command.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft::cli {
namespace {

int run_ops(const Arguments& arguments) {
  try {
    std::cout << (arguments.has("name") ? op_help(arguments.text("name")) : op_index());
  } catch (const Error& error) {
    throw UsageError(error.diagnostics()[0].message, error.diagnostics()[0].help);
  }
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
