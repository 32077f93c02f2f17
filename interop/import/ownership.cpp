#include <dagweft/interop/import/ownership.hpp>

#include <algorithm>

namespace dagweft::importer {
namespace {

bool is_same(const Weight& a, const Weight& b) {
  const ImportedTensor& x = a.values;
  const ImportedTensor& y = b.values;
  return a.name == b.name && x.sources == y.sources && x.shape == y.shape && x.order == y.order &&
         (x.known == y.known || *x.known == *y.known);
}

bool has_same_weights(const Step& a, const Step& b) {
  return std::ranges::equal(a.weights, b.weights, is_same);
}

/// These have no form that takes weights as inputs, and ONNX always rearranges their weights.
bool is_recurrent(const Step& step) {
  return step.op == OpId::rnn || step.op == OpId::gru || step.op == OpId::lstm;
}

class OwnershipCheck {
 public:
  explicit OwnershipCheck(const std::vector<const Step*>& steps) {
    for (const Step* step : steps) {
      for (const ImportedTensor& input : step->inputs) release(input);
      if (!step->weights.empty() && !is_recurrent(*step)) check_layer(*step);
    }
    for (const Step* step : steps) {
      if (is_recurrent(*step)) keep_weights(*step);
    }
  }

  Parameters unowned;

 private:
  void release(const ImportedTensor& tensor) {
    for (const OnnxTensor* source : tensor.sources) {
      if (source->learns()) unowned.insert(source);
    }
  }

  void keep_weights(const Step& layer) {
    for (const Weight& weight : layer.weights) {
      for (const OnnxTensor* source : weight.values.sources) unowned.erase(source);
    }
  }

  void check_layer(const Step& layer) {
    std::string_view module;
    for (const Weight& weight : layer.weights) {
      if (module.empty()) module = module_of(weight);
      // A norm that has only a scale gets a made-up bias of zeros, which must not learn. So the
      // layer cannot own the scale.
      if (weight.name == "bias" && !weight.values.can_be_weight()) release(layer.weights[0].values);
      if (!weight.values.learns()) continue;
      if (!fits(weight, module, layer)) release(weight.values);
      const Step* first = first_readers_.emplace(weight.values.sources[0], &layer).first->second;
      if (first != &layer) check_sharing(*first, layer, weight);
    }
  }

  static bool fits(const Weight& weight, std::string_view module, const Step& layer) {
    const ImportedTensor& values = weight.values;
    if (values.order == Order::other) return false;
    const OnnxTensor& source = *values.sources[0];
    const ImportedTensor& first = layer.weights[0].values;
    if (first.learns() && first.sources[0]->role != source.role) return false;
    if (&values != &first && first.sources == values.sources) return false;
    return !source.is_original ||
           (values.order == Order::same && !module.empty() &&
            values.shape == lengths_of(source.shape) && module_of(weight) == module);
  }

  /// Layers share either all their weights or none. If two differ only in their biases, the biases
  /// become separate parameters.
  void check_sharing(const Step& a, const Step& b, const Weight& common) {
    if (has_same_weights(a, b)) return;
    bool has_bias = false;
    for (const Step* layer : {&a, &b}) {
      if (layer->weights.size() != 2 || !is_same(a.weights[0], b.weights[0])) continue;
      has_bias |= layer->weights[1].values.learns();
      release(layer->weights[1].values);
    }
    if (!has_bias) release(common.values);
  }

  std::map<const OnnxTensor*, const Step*> first_readers_;
};

}  // namespace

Parameters parameters_without_owner(const std::vector<const Step*>& steps) {
  return OwnershipCheck(steps).unowned;
}

Owners owners_of_shared_weights(const std::vector<const Step*>& steps) {
  std::map<std::vector<const OnnxTensor*>, const Step*> first_readers;
  Owners owners;
  for (const Step* step : steps) {
    if (step->weights.empty() || step->weights[0].values.sources.empty()) continue;
    const Step* first = first_readers.emplace(step->weights[0].values.sources, step).first->second;
    if (first != step && has_same_weights(*first, *step)) owners[step] = first;
  }
  return owners;
}

std::string_view module_of(const Weight& weight) {
  const std::string_view path = weight.values.path();
  if (!path.ends_with("." + weight.name)) return {};
  return path.substr(0, path.size() - weight.name.size() - 1);
}

}  // namespace dagweft::importer
