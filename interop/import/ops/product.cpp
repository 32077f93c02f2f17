#include <set>

#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/layers/einsum.hpp>

namespace dagweft::importer {
namespace {

ImportedTensor translate_gemm(const Use& use) {
  if (use.x().rank() != 2 || use.input(1).rank() != 2) refuse("needs two matrices");
  const ImportedTensor a = use.flag("transA") ? transposed(use.x()) : use.x();
  const ImportedTensor& b = use.input(1);
  const bool is_layer = use.flag("transB") && b.can_be_weight() && a.dim(1).fixed();
  const ImportedTensor product =
      is_layer ? linear(a, b) : matmul(a, use.flag("transB") ? transposed(b) : b);
  const ImportedTensor shift = use.optional_input(2);
  const double beta = use.number("beta", 1);
  return scaled_and_shifted(product * use.number("alpha", 1), {},
                            shift && beta != 0 ? shift * beta : ImportedTensor());
}

/// Absent unless the equation is a `matmul`, perhaps by a transpose. As one, it can become a
/// `linear` layer or a part of attention.
ImportedTensor as_matmul(const EinsumEquation& terms, const ImportedTensors& operands) {
  if (operands.size() != 2 || operands[0].rank() < 2 || terms.result.empty()) return {};
  const std::string& left = terms.operands[0];
  const std::string& right = terms.operands[1];
  const char inner = left.back();
  const char column = terms.result.back();
  const std::string all = left + column;
  if (std::set(all.begin(), all.end()).size() != all.size()) return {};
  if (terms.result != left.substr(0, left.size() - 1) + column) return {};
  const std::string batch = right.size() == 2 ? "" : left.substr(0, left.size() - 2);
  const bool is_transposed = right == batch + column + inner;
  if (!is_transposed && right != batch + inner + column) return {};
  if (operands[0].dim(-1) == 1 || operands[1].dim(is_transposed ? -1 : -2) == 1) return {};
  return matmul(operands[0], is_transposed ? transposed(operands[1]) : operands[1]);
}

Lengths einsum_shape(const EinsumEquation& terms, const ImportedTensors& operands) {
  std::map<char, Lengths> lengths;
  for (size_t index = 0; index < operands.size(); ++index) {
    const ImportedTensor& x = operands[index];
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      Lengths& length = lengths[terms.operands[index][axis]];
      length = broadcast(*x.builder, length, {x.shape[axis]});
    }
  }
  Lengths shape;
  for (const char label : terms.result) shape.push_back(lengths.at(label)[0]);
  return shape;
}

ImportedTensor translate_einsum(const Use& use) {
  const ImportedTensors operands = use.all_inputs();
  const std::string equation = use.text("equation", "");
  Sizes ranks;
  for (const ImportedTensor& operand : operands) ranks.push_back(operand.rank());
  const EinsumEquation terms(equation, ranks);
  if (ImportedTensor product = as_matmul(terms, operands)) return product;
  return emit({OpId::einsum, operands, {{"equation", equation}}}, einsum_shape(terms, operands));
}

}  // namespace

Rules product_rules() {
  using enum Takes;
  return {
      {"MatMul", floats, "", [](const Use& use) { return matmul(use.x(), use.input(1)); }},
      {"Gemm", floats, "alpha beta transA transB broadcast", translate_gemm},
      {"Einsum", floats, "equation", translate_einsum},
  };
}

}  // namespace dagweft::importer
