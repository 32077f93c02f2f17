#include <iostream>

#include <dagweft/api/jobs/inspect.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/support/diagnostic_json.hpp>

namespace dagweft::cli {
namespace {

int run_check(const Arguments& arguments) {
  const auto [diagnostics, constraints] = check_source(model_from(arguments));
  const bool sound = !has_errors(diagnostics);
  if (arguments.has("json")) {
    Json::List stated;
    for (const auto& [condition, node] : constraints) {
      stated.emplace_back(Object{{"condition", condition}, {"node", node}});
    }
    print_json(
        Object{{"ok", sound}, {"diagnostics", to_json(diagnostics)}, {"constraints", stated}});
  } else {
    print_diagnostics(diagnostics);
    if (!sound) return 1;
    std::cout << arguments.text("model") << ": ok\n";
    for (const auto& [condition, node] : constraints) {
      std::cout << "  `" << node << "` needs " << condition << '\n';
    }
  }
  return sound ? 0 : 1;
}

}  // namespace

Command check_command() {
  return {"check",
          "Report every fault of a model. Reads no data.",
          {model_option(), json_option(), size_option(), set_option()},
          run_check};
}

}  // namespace dagweft::cli
