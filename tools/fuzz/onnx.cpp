#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/ir/model/format.hpp>

void dagweft::fuzz::try_input(std::string_view input) {
  // At the usual limit, filling constants would take all the time.
  const interop::Imported imported =
      interop::import_onnx_bytes(std::string(input), {.folded_elements = 1 << 16});
  require_no_refusal("an imported model reads back from its run", [&] {
    build_network({parse_json({"model.json", format_model(imported.document.root)})});
  });
}
