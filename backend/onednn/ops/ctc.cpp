#include <fmt/format.h>

#include <cmath>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/ctc.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/ctc.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft::onednn {
namespace {

class CtcKernel {
 public:
  /// The operands are the node's inputs, its loss, and its residual if that is wanted.
  CtcKernel(const Graph& graph, const Node& node, const Split& split, bool with_gradient)
      : origin_(node.provenance.origin),
        samples_per_row_(graph.type(node.inputs[0]).shape[0].size / split.extent),
        times_(graph.type(node.inputs[0]).shape[1].size),
        classes_(graph.type(node.inputs[0]).shape[2].size),
        most_labels_(graph.type(node.inputs[1]).shape[1].size),
        blank_(static_cast<int32_t>(attr::CtcLoss(node).blank())),
        zero_infinity_(attr::CtcLoss(node).zero_infinity()),
        with_gradient_(with_gradient),
        loss_operand_(node.inputs.size()),
        labels_(scratch_.reserve(most_labels_)),
        lattice_(scratch_.reserve(ctc_scratch_floats(times_, most_labels_, with_gradient))) {}

  int64_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Slice& slice) const {
    const int64_t size = times_ * classes_;
    for (int64_t sample = 0; sample < slice.rows * samples_per_row_; ++sample) {
      float* const gradient =
          with_gradient_ ? slice.floats(loss_operand_ + 1) + sample * size : nullptr;
      if (gradient) fill(gradient, size, 0);
      const int64_t times = checked_length(slice.ints(2)[sample], times_, "input_lengths", "steps");
      const float loss = ctc_loss(
          {slice.floats(0) + sample * size, times, classes_, labels_of(slice, sample), blank_},
          lattice_.in(slice), gradient);
      slice.floats(loss_operand_)[sample] = zero_infinity_ && loss == INFINITY ? 0 : loss;
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& fault, const std::string& help) const {
    const Origin origin = origin_ ? *origin_ : Origin{.path = "a node"};
    throw Error(Code::execution, fmt::format("`{}` got {}", origin.path, fault), origin.span, help);
  }

  int64_t checked_length(int32_t length, int64_t most, std::string_view input,
                         std::string_view unit) const {
    if (length >= 0 && length <= most) return length;
    refuse(fmt::format("{} among its `{}`, but has {} {}", length, input, most, unit),
           "lengths count what the loss is given, so they follow any stride or pooling");
  }

  std::span<const int32_t> labels_of(const Slice& slice, int64_t sample) const {
    const bool has_lengths = loss_operand_ > 3;
    const int64_t length = has_lengths ? checked_length(slice.ints(3)[sample], most_labels_,
                                                        "target_lengths", "labels")
                                       : most_labels_;
    auto* const labels = reinterpret_cast<int32_t*>(labels_.in(slice));
    size_t count = 0;
    for (const int32_t label : std::span(slice.ints(1) + sample * most_labels_, length)) {
      if (label == ctc_padding && !has_lengths) continue;
      check_label(label);
      labels[count++] = label;
    }
    return {labels, count};
  }

  void check_label(int32_t label) const {
    if (label < 0 || label >= classes_)
      refuse(fmt::format("the label {}, but takes only 0 to {}", label, classes_ - 1), "");
    if (label != blank_) return;
    refuse(fmt::format("the label {}, which is its blank", label),
           "give `blank` a class that no label has; if that is padding, pad with -100 or give "
           "`target_lengths`");
  }

  std::shared_ptr<const Origin> origin_;
  int64_t samples_per_row_;
  int64_t times_;
  int64_t classes_;
  int64_t most_labels_;
  int32_t blank_;
  bool zero_infinity_;
  bool with_gradient_;
  size_t loss_operand_;
  Scratch scratch_;
  Scratch::Part labels_;
  Scratch::Part lattice_;
};

void lower_ctc_loss(Lowering& lowering, const Node& node) {
  const Graph& graph = lowering.graph;
  Task task{.split = lowering.plan.split_by(graph.type(node.inputs[0]).shape[0],
                                            product_work(graph, node))};
  for (const Value input : node.inputs) task.operands.push_back(reads(lowering.plain(input)));
  task.operands.push_back(writes(lowering.define_plain(node.outputs[0])));
  const Value residual = node.outputs[1];
  const bool is_wanted =
      !lowering.uses.readers(residual).empty() || lowering.uses.escapes(residual);
  if (is_wanted) task.operands.push_back(writes(lowering.define_plain(residual)));
  const CtcKernel kernel(graph, node, task.split, is_wanted);
  task.make_kernel = always(kernel, kernel.scratch_bytes());
  lowering.add(node, std::move(task));
}

}  // namespace

Rules ctc_rules() { return {{OpId::ctc_loss, lower_ctc_loss}}; }

}  // namespace dagweft::onednn
