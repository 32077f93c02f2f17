#include <dagweft/fuzz/support/harness.hpp>

void dagweft::fuzz::try_input(std::string_view input) {
  if (!input.starts_with(npy_magic)) read_through(parse_array("input", {input}));
}
