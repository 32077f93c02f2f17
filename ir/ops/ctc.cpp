#include <dagweft/ir/ops/ctc.hpp>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

/// With `target_lengths`, any number may follow a sample's labels.
std::optional<IndexRange> ctc_label_range(const Call& call) {
  if (call.size() > 3) return std::nullopt;
  return IndexRange{1, call.shape()[2].size, ctc_padding};
}

/// Each of the two sweeps takes a few exponentials for each time and state.
double ctc_flops(const Call& call) {
  const Sizes scores = sizes_of(call.shape());
  return 100 * static_cast<double>(scores[0] * scores[1] * (2 * call.shape(1)[1].size + 1));
}

}  // namespace

OpDefs ctc_ops() {
  return {
      {.name = "ctc_loss",
       .doc = "The loss of each sample of `log_probs` [batch, time, classes], and that loss's "
              "gradient. `targets` is [batch, labels], and both lengths are [batch]. Without "
              "`target_lengths`, labels of -100 are left out.",
       .inputs = {"log_probs", "targets", "input_lengths", "target_lengths?"},
       .outputs = {"loss", "residual"},
       .attributes = {Field::integer("blank", "").required(),
                      Field::boolean("zero_infinity", "An infinite loss becomes 0.").required()},
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types { return {{{call.shape()[0]}}, call.input()}; },
       .flops = ctc_flops,
       .indices = ctc_label_range,
       .gradient = [](const Backward& b) -> Exprs {
         return {b.outputs[1] * reshape(b.g(), {b.g().dim(0), 1, 1})};
       }}};
}

}  // namespace dagweft
