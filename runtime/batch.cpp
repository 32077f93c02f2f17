#include <dagweft/runtime/batch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/ops/draws.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/runtime/input_rows.hpp>

namespace dagweft {
namespace {

class BatchFeed : public Feed {
 public:
  BatchFeed(const std::vector<Port>& ports, const Batch& batch) : ports_(ports), batch_(batch) {}

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    const std::string& name = ports_[input].name;
    if (name == row_keys_input) {
      for (int64_t row = 0; row < count; ++row)
        batch_.scalars.fill(name, static_cast<uint64_t*>(destination) + row,
                            batch_.samples[first + row]);
      return;
    }
    if (batch_.scalars.fill(name, destination)) return;
    fill_rows(ports_[input].type, count, destination, [&](void* values) {
      batch_.data.read(name, batch_.samples.subspan(first, count), values, batch_.augmentation,
                       batch_.padded);
    });
  }

 private:
  const std::vector<Port>& ports_;
  const Batch& batch_;
};

}  // namespace

bool StepScalars::fill(std::string_view input, void* destination, int64_t first,
                       int64_t count) const {
  if (input == row_keys_input || input == call_key_input) {
    for (int64_t row = 0; row < count; ++row) {
      const uint64_t key = derive_key(derive_key(seed, batch),
                                      input == call_key_input ? 0 : samples_before + first + row);
      std::memcpy(static_cast<uint64_t*>(destination) + row, &key, sizeof(key));
    }
    return true;
  }
  const void* value = nullptr;
  if (input == step_input) value = &batch;
  if (input == update_input) value = &update;
  if (input == learning_rate_input) value = &learning_rate;
  if (input == momentum_input) value = &momentum;
  if (input == average_share_input) value = &average_share;
  if (value) std::memcpy(destination, value, sizeof(int32_t));
  return value != nullptr;
}

void StepScalars::add_to(Arrays& arrays, const Program& program) const {
  for (const Port& port : program.inputs()) {
    if (!port.name.starts_with(':')) continue;
    Array value(sizes_of(port.type.shape), port.type.dtype);
    const int64_t rows = port.type.rank() > 0 ? port.type.shape[0].size : 1;
    if (fill(port.name, value.bytes().data(), 0, rows)) arrays[port.name] = std::move(value);
  }
}

void run_on(Program& program, const Batch& batch) try {
  program.run(BatchFeed(program.inputs(), batch));
} catch (const Error&) {
  MappedFile::require_all_unchanged();  // That would be the cause of a label out of range.
  throw;
}

void require_feedable(const Graph& graph, const Dataset& data) {
  for (const Node* input : graph.nodes_of(OpId::input)) {
    const std::string& name = input->name();
    if (name.starts_with(':')) continue;
    const Shape& shape = graph.type(input->outputs[0]).shape;
    const Span place = input->provenance.origin ? input->provenance.origin->span : Span();
    if (shape.empty() || shape[0].name() != batch_name) {
      throw Error(Code::unsuited_model,
                  fmt::format("input `{}` is {}, so it cannot take a batch of samples", name,
                              to_string(shape)),
                  place, "start its shape with \"batch\"");
    }
    if (!data.has(name))
      throw Error(Code::data_mismatch, fmt::format("the data has no input `{}`", name), place);
  }
}

Array output_array(const Program& program, size_t index) {
  const TensorType& type = program.outputs()[index].type;
  Array array(sizes_of(type.shape), type.dtype);
  std::ranges::copy(program.output(index), array.bytes().begin());
  return array;
}

}  // namespace dagweft
