// Writes the generated files. With --check it changes nothing, and fails if one is stale.

#include <fmt/format.h>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/file.hpp>

#include "generators.hpp"

using namespace dagweft;

int main(int argc, char** argv) try {
  const bool only_check = argc > 1 && std::string_view(argv[1]) == "--check";
  const std::pair<std::string_view, std::string> files[] = {
      {"ir/op_id.hpp", op_id_header()},
      {"ir/op_id.cpp", op_id_source()},
      {"ir/attributes.hpp", attributes_header()},
      {"ir/prims.hpp", prims_header()},
      {"schemas/model.schema.json", model_schema()},
      {"docs/ops.md", op_reference_page()},
      {"api/ops.hpp", ops_header()},
      {"api/ops.cpp", ops_source()},
      {"api/train_settings.hpp", train_settings_header()},
  };
  int status = 0;
  for (const auto& [name, text] : files) {
    const auto file = std::filesystem::path(DAGWEFT_SOURCE_DIR) / name;
    if (exists(file) && read_file(file) == text) continue;
    if (only_check) {
      fmt::print(stderr, "{} is stale; run ./dev generate\n", name);
      status = 1;
    } else {
      write_file(file, text);
      fmt::print("wrote {}\n", name);
    }
  }
  return status;
} catch (const std::exception& fault) {
  std::fputs(fault.what(), stderr);
  return 1;
}
