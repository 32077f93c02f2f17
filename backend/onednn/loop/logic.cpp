#include <dagweft/backend/onednn/loop/logic.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/truth_table.hpp>
#include <dagweft/backend/onednn/kernels/walk.hpp>

namespace dagweft::onednn {
namespace {

constexpr size_t most_logic_inputs = 4;
constexpr int64_t least_logic_run = 256;
constexpr int64_t truth_rows = std::tuple_size_v<TruthTable>;

/// Runs the loop itself on every combination of its inputs.
TruthTable tabulate(LoopCode code) {
  code.sizes = {truth_rows};
  code.extent = 1;
  code.stores[0].stream = {{1}, truth_rows, true, DType::boolean};
  std::ranges::fill(code.loads, code.stores[0].stream);

  const size_t inputs = code.loads.size();
  std::vector<TruthTable> columns(inputs + 1);
  std::vector<void*> operands(inputs + 1);
  std::ranges::transform(columns, operands.begin(), [](TruthTable& each) { return each.data(); });
  for (size_t input = 0; input < inputs; ++input) {
    for (int row = 0; row < truth_rows; ++row)
      columns[input][row] = row >> (inputs - 1 - input) & 1;
  }
  const Kernel loop = make_loop_kernel(code);
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> scratch(loop.scratch_bytes / sizeof(Line) + 1);
  loop.run({.first = 0, .rows = 1, .operands = operands.data(), .scratch = scratch.data()});
  return columns.back();
}

/// Whether the operand is bools that the loop passes over in order, once or again and again.
bool is_read_in_order(const LoopCode& code, const LoopCode::Stream& stream) {
  const Walk walk(code.sizes, stream.strides);
  return stream.dtype == DType::boolean && stream.elements >= least_logic_run &&
         walk.stride() == 1 && (walk.is_dense() || walk.repetition().whole);
}

}  // namespace

bool is_long_logic(const LoopCode& code) {
  const auto suits = [&](const LoopCode::Stream& stream) { return is_read_in_order(code, stream); };
  return code.reductions.empty() && code.stores.size() == 1 && suits(code.stores[0].stream) &&
         code.loads.size() <= most_logic_inputs && std::ranges::all_of(code.loads, suits);
}

Kernel make_logic_kernel(const LoopCode& code) {
  const auto run = [table = tabulate(code), loads = code.loads,
                    per_row = product(code.sizes) / code.extent](const Slice& slice) {
    const int64_t first = slice.first * per_row;
    const int64_t count = slice.rows * per_row;
    for (int64_t done = 0, length = 0; done < count; done += length) {
      std::array<void*, most_logic_inputs> inputs{};
      length = count - done;
      for (size_t input = 0; input < loads.size(); ++input) {
        const int64_t place = ((loads[input].sliced ? 0 : first) + done) % loads[input].elements;
        inputs[input] = slice.bytes(input) + place;
        length = std::min(length, loads[input].elements - place);
      }
      apply_truth_table(table, {inputs.data(), loads.size()}, length,
                        slice.bytes(loads.size()) + done);
    }
  };
  return {run, 0, "truth table"};
}

}  // namespace dagweft::onednn
