#include <dagweft/interop/import/source/folded_copies.hpp>

#include <algorithm>
#include <bit>
#include <set>

#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/source/torch_record.hpp>

namespace dagweft::importer {
namespace {

/// If more tensors than this have the same fingerprint, they are copies of a layer and not tied
/// weights.
constexpr size_t most_candidates = 16;

class FoldedCopies {
 public:
  FoldedCopies(const OnnxGraph& graph, GraphEditor& editor) : editor_(editor) {
    for (const OnnxNode& node : graph.nodes) {
      const OnnxTensor* bias = node.inputs.size() == 2 ? editor.reals(node.inputs[0]) : nullptr;
      if (node.op == "Add" && bias) biases_[editor.maker_of(node.inputs[1])] = bias;
    }
    for (const OnnxTensor& tensor : editor.initializers()) {
      if (!tensor.is_original || editor.reals(tensor.name) != &tensor) continue;
      modules_.insert(path_from(tensor.path.substr(0, tensor.path.rfind('.'))));
      if (tensor.learns()) alike_[look_of(tensor)].push_back(&tensor);
    }
  }

  void tie_inputs(OnnxNode& node) {
    for (std::string& input : node.inputs) {
      const OnnxTensor* copy = editor_.reals(input);
      if (!copy || !copy->path.empty() || copy->role == Role::constant) continue;
      std::string& value = values_[copy];
      if (value.empty()) value = view_of_other(*copy, node);
      if (value.empty()) value = tied_despite_bias(*copy, node);
      if (value.empty()) value = first_in_module(*copy, node);
      input = value;
    }
  }

 private:
  /// A fingerprint that survives transposing and reshaping: the size, and the first and last
  /// elements.
  using Look = std::tuple<int64_t, uint32_t, uint32_t>;
  static Look look_of(const OnnxTensor& tensor) {
    const std::vector<float>& values = tensor.values->reals;
    return {std::ssize(values), std::bit_cast<uint32_t>(values.front()),
            std::bit_cast<uint32_t>(values.back())};
  }

  /// A view of the one tensor that has exactly these values. Empty if there is none or several, or
  /// if all the values are equal.
  std::string view_of_other(const OnnxTensor& copy, const OnnxNode& reader) {
    std::vector<const OnnxTensor*>& candidates = alike_[look_of(copy)];
    if (copy.values->is_uniform() || candidates.size() > most_candidates) return "";
    std::vector<const OnnxTensor*> wholes;
    std::ranges::copy_if(candidates, std::back_inserter(wholes), [&](const OnnxTensor* other) {
      return has_same_values(copy, *other) ? other->is_original : is_transpose_of(copy, *other);
    });
    if (wholes.size() != 1) {
      candidates.push_back(&copy);
      return "";
    }
    return has_same_values(copy, *wholes[0]) && !is_transpose_of(copy, *wholes[0])
               ? editor_.reshaped(*wholes[0], copy.shape, reader)
               : editor_.transposed(*wholes[0], reader);
  }

  /// A copied layer would have an equal bias too. So equal weights with different biases must be
  /// tied.
  std::string tied_despite_bias(const OnnxTensor& copy, const OnnxNode& reader) {
    const auto own = biases_.find(&reader);
    if (own == biases_.end() || copy.values->is_uniform()) return "";
    const auto& [weight, bias] =
        first_layers_.emplace(copy.values.get(), std::pair(&copy, own->second)).first->second;
    return has_same_values(*bias, *own->second) ? "" : weight->name;
  }

  /// Equal copies in one module are one parameter, but those in two modules are two.
  std::string first_in_module(const OnnxTensor& copy, const OnnxNode& reader) {
    const std::string call = module_around(reader);
    const std::string module = module_of_call(call);
    // Ones and zeros are told apart by the node that reads them.
    const std::string node =
        copy.values->is_uniform() ? reader.name.substr(reader.name.rfind('/') + 1) : "";
    const auto place = std::ranges::find(reader.inputs, copy.name) - reader.inputs.begin();
    calls_.insert(call);
    if (reader.name.find('/') == std::string::npos) return copy.name;
    return firsts_.emplace(std::tuple(copy.values.get(), module, node, place), &copy)
        .first->second->name;
  }

  /// The second call of `fc` is `fc_1`, unless a module has that name.
  std::string module_of_call(const std::string& call) const {
    const std::string stem(kind_of(call));
    return calls_.contains(stem) && !modules_.contains(call) ? stem : call;
  }

  GraphEditor& editor_;
  std::set<std::string> modules_;  ///< Those that a parameter's name shows.
  std::set<std::string> calls_;
  std::map<const OnnxNode*, const OnnxTensor*> biases_;  ///< By the product that they are added to.
  /// The weight and the bias of the first layer whose weight has those values.
  std::map<const ConstantValue*, std::pair<const OnnxTensor*, const OnnxTensor*>> first_layers_;
  std::map<Look, std::vector<const OnnxTensor*>> alike_;
  std::map<std::tuple<const ConstantValue*, std::string, std::string, int64_t>, const OnnxTensor*>
      firsts_;
  std::map<const OnnxTensor*, std::string> values_;
};

}  // namespace

void tie_folded_copies(OnnxGraph& graph, GraphEditor& editor) {
  FoldedCopies copies(graph, editor);
  for (OnnxNode& node : graph.nodes) copies.tie_inputs(node);
}

}  // namespace dagweft::importer
