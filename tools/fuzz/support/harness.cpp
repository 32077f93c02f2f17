#include <dagweft/fuzz/support/harness.hpp>

#include <fmt/format.h>

#include <fstream>

#include <dagweft/ir/expr.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/tests/scratch.hpp>

namespace dagweft::fuzz {

void despite_refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    require(has_errors(error.diagnostics()), "a refusal has a message");
  }
}

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::println(stderr, "this should hold, but does not: {}", what);
  std::abort();
}

void require_no_refusal(std::string_view what, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    require(false, fmt::format("{}\n{}", what, error.what()));
  }
}

std::filesystem::path scratch_file(std::string_view name, std::string_view bytes) {
  static const testing::Scratch folder;
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

void read_through(const StoredArray& array) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
    despite_refusal([&] { require(array.to_array(dtype).shape() == array.shape(), "same shape"); });
  }
  if (array.shape().size() == 4) array.channels_first().to_array(DType::float32);
}

void read_through(const Archive& archive) {
  for (const auto& [name, open] : archive) despite_refusal([&] { read_through(open()); });
}

void read_through(const Dataset& data, const Network& network) {
  for (const Node* input : network.graph.nodes_of(OpId::input)) {
    const std::string& name = input->name();
    if (!data.has(name)) continue;
    Sizes shape = sizes_of(network.graph.type(input->outputs[0]).shape);
    shape[0] = data.size();
    data.read(name, axis_range(0, data.size()), Array(shape).bytes().data());
  }
}

}  // namespace dagweft::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  dagweft::fuzz::despite_refusal([&] { dagweft::fuzz::try_input({data, size}); });
  return 0;
}
