#include <dagweft/fuzz/support/harness.hpp>

void dagweft::fuzz::try_input(std::string_view input) {
  Metadata metadata;
  read_through(open_safetensors("input", {input}, metadata));
}
