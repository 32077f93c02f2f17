#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/support/version.hpp>
#include <dagweft/support/vocabulary.hpp>

#include "binding.hpp"

namespace dagweft::python {
namespace {

std::string load_weights_with_fresh(const std::vector<std::string_view>& nodes) {
  return fmt::format(R"(`load_weights(FILE, fresh=["{}"])`)", fmt::join(nodes, R"(", ")"));
}

void use_python_vocabulary() {
  set_vocabulary({.make_run = "`Model.save`",
                  .resume = "`resume=True`",
                  .overwrite = "`overwrite=True`",
                  .fresh_nodes = load_weights_with_fresh,
                  .exclude = "`exclude`",
                  .regression = R"(`task="regression"`)",
                  .table_settings = R"(`init` takes `settings={"data.table.SETTING": VALUE}`, )"
                                    "`categorical` and `exclude`"});
}

}  // namespace
}  // namespace dagweft::python

NB_MODULE(_core, module) {
  using namespace dagweft::python;
  // A model that a notebook or a traceback still holds at exit is no leak.
  nb::set_leak_warnings(false);
  use_python_vocabulary();
  module.attr("version") = dagweft::version();
  bind_errors();
  bind_data(module);
  bind_building(module);
  bind_training(module);
}
