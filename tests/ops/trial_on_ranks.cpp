#include <algorithm>

#include <dagweft/ir/passes/coupling.hpp>
#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/train/thread_ranks.hpp>

namespace dagweft::test {
namespace {

/// The part of a whole batch's array, of that shape, that a rank computes.
Array share_of_array(const Array& whole, const Shape& shape, const Share& share) {
  const std::optional<int64_t> axis = batch_axis(shape);
  if (!axis) return whole;
  const int64_t sample = product(std::span(shape).subspan(*axis)).size / share.batch_rows;
  const int64_t run = sample * share.computed_rows();
  Sizes sizes = whole.shape();
  sizes[*axis] = sizes[*axis] / share.batch_rows * share.computed_rows();
  Array part(sizes, whole.dtype());
  for (int64_t at = 0; at < part.size(); ++at) {
    part.set(at, whole.at((at / run * share.batch_rows + share.first) * sample + at % run));
  }
  return part;
}

}  // namespace

std::optional<std::string> Trial::mismatch_on_ranks(const Arrays& expected,
                                                    double tolerance) const {
  const Graph whole = graph([](const Graph&, const Node&) { return true; });
  try {
    distribute(whole, Share::of(batch_size_of(whole), 0, 1));
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<BackendOptions> options = {
      {.threads = 2, .poison_dead_buffers = true, .split_small_work = true},
      {.threads = 1, .memory_limit = 1},
      {.threads = 1, .fuse = false}};
  std::vector<std::string> faults(options.size());
  fixtures::on_ranks(static_cast<int>(options.size()), [&](Ranks& ranks) {
    const Share share = ranks.share_of(batch_size_of(whole));
    Trial own = *this;
    for (const Node* input : whole.nodes_of(OpId::input)) {
      const auto values = own.inputs.find(input->name());
      if (values == own.inputs.end()) continue;
      values->second = share_of_array(values->second, whole.type(input->outputs[0]).shape, share);
    }
    Arrays wanted = expected;
    for (const Output& output : whole.outputs) {
      wanted[output.name] =
          share_of_array(expected.at(output.name), whole.type(output.value).shape, share);
    }
    options[ranks.rank()].communicator = ranks.steps();
    const auto backend = make_onednn_backend(options[ranks.rank()]);
    faults[ranks.rank()] =
        mismatch(own.run_steps(*backend, ranks.part_of(whole), 1), wanted, tolerance);
  });
  return std::ranges::max(faults);
}

}  // namespace dagweft::test
