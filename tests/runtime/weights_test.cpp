#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/scratch.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

Arrays marked_weights(const LoadedModel& loaded, const std::string& prefix = {}) {
  Arrays marked;
  for (auto [name, values] : read_all(loaded.weights())) {
    values.set(0, 42);
    marked[prefix + name] = values;
  }
  return marked;
}

TEST_CASE("weights: a fresh node keeps its initial values, even where the source's would fit") {
  LoadedModel loaded = loaded_model_of(classifier);
  const Arrays initial = read_all(loaded.weights());
  Arrays offered = marked_weights(loaded);
  offered["logits.extra"] = Array({2});
  CHECK(loaded.load(source_of(offered), {.fresh = {"logits"}}).empty());
  for (const auto& [name, values] : read_all(loaded.weights())) {
    CHECK(values == (name.starts_with("logits.") ? initial : offered).at(name));
  }
}

TEST_CASE("weights: a fresh name must be a whole node's") {
  LoadedModel loaded = loaded_model_of(classifier);
  const std::string error =
      error_of([&] { loaded.load(source_of(marked_weights(loaded)), {.fresh = {"logit"}}); });
  CHECK_MENTIONS(error, "`logit` is to be fresh, but the model has no weights of that name");
  CHECK_MENTIONS(error, "did you mean `logits`?");
}

TEST_CASE("weights: those of a wrapped PyTorch module load as the module's own") {
  for (const char* wrapper : {"module.", "_orig_mod.", "_orig_mod.module."}) {
    LoadedModel loaded = loaded_model_of(classifier);
    const Arrays expected = marked_weights(loaded);
    CHECK(loaded.load(source_of(marked_weights(loaded, wrapper)), {}).empty());
    CHECK(read_all(loaded.weights()) == expected);
  }
}

TEST_CASE("weights: half floats load exactly, and a counter that nothing reads is passed over") {
  using namespace std::string_literals;
  const testing::Scratch folder;
  for (const auto& [dtype, bytes] : {std::pair{"F16"s, "\x00\xc1"s}, {"BF16"s, "\x20\xc0"s}}) {
    const std::string header =
        R"({"norm.num_batches_tracked": {"dtype": "I64", "shape": [], "data_offsets": [0, 8]},)"
        R"("w": {"dtype": ")" +
        dtype + R"(", "shape": [1], "data_offsets": [8, 10]}})";
    write_file(folder / "half.safetensors",
               fmt::format("{}{}{}{}{}", static_cast<char>(header.size()), std::string(7, 0),
                           header, std::string(8, 0), bytes));
    LoadedModel loaded = loaded_model_of(
        R"({"parameters": {"w": {"shape": [1]}}, "nodes": [{"op": "neg", "inputs": ["w"]}]})");
    CHECK(load_weights(loaded, folder / "half.safetensors").empty());
    CHECK(loaded.read("w").at(0) == -2.5);
  }
}

TEST_CASE("weights: a pickle of PyTorch's is refused, with the way to convert it") {
  const testing::Scratch folder;
  write_file(folder / "model.pth", "PK\x03\x04 and so on");
  LoadedModel loaded = loaded_model_of(classifier);
  CHECK_MENTIONS(error_of([&] { load_weights(loaded, folder / "model.pth"); }),
                 "safetensors.torch.save_file");
}

}  // namespace
}  // namespace dagweft::fixtures
