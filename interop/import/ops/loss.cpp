#include <dagweft/interop/import/ops/rule.hpp>

namespace dagweft::importer {
namespace {

ImportedTensor likelihood_loss(const Use& use, const ImportedTensor& log_probabilities) {
  const ImportedTensor& labels = use.input(1);
  Lengths rows = reduced_shape(log_probabilities, {log_probabilities.axis(1)}, false);
  if (labels.rank() != std::ssize(rows) || is_real(labels.type))
    refuse("needs an integer label for each row");
  rows = broadcast(use.builder, rows, labels.shape);
  Step loss{OpId::nll_loss, {log_probabilities, labels}, {{"dim", 1}}};
  ImportedTensor classes = labels;
  if (use.has("ignore_index")) {
    const int64_t ignored = use.integer("ignore_index");
    loss.attributes.set("ignore_index", ignored);
    classes =
        where(compare(OpId::eq, labels, static_cast<double>(ignored)), like(labels, 0), labels);
  }
  if (use.has(2)) loss.inputs.push_back(gather(use.input(2), 0, classes));
  const std::string reduction = use.text("reduction", "mean");
  if (reduction != "mean") loss.attributes.set("reduction", reduction);
  return emit(std::move(loss), reduction == "none" ? rows : Lengths());
}

Results translate_cross_entropy(const Use& use) {
  const ImportedTensor log_probabilities =
      emit({OpId::log_softmax, {use.x()}, {{"dim", 1}}}, use.x().shape);
  return ImportedTensors{likelihood_loss(use, log_probabilities), log_probabilities};
}

}  // namespace

Rules loss_rules() {
  const std::string_view attributes = "ignore_index reduction=none|sum|mean";
  return {
      {"NegativeLogLikelihoodLoss", Takes::floats, attributes,
       [](const Use& use) { return likelihood_loss(use, use.x()); }},
      {"SoftmaxCrossEntropyLoss", Takes::floats, attributes, translate_cross_entropy},
  };
}

}  // namespace dagweft::importer
