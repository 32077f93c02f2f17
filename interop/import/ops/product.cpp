#include <algorithm>

#include <dagweft/interop/import/ops/rule.hpp>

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

/// An operand of Einsum, with a letter for each axis. The axes of `...` are labelled with digits,
/// which count down to 1.
struct Lettered {
  ImportedTensor values;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  const SymInt& length(char letter) const { return values.shape[letters.find(letter)]; }

  /// In that order. Letters that it lacks get axes of length 1, and the others are summed over.
  ImportedTensor arranged(const std::string& wanted) const {
    Sizes summed;
    std::string kept;
    for (int64_t axis = 0; axis < values.rank(); ++axis) {
      wanted.find(letters[axis]) == std::string::npos ? summed.push_back(axis)
                                                      : kept.push_back(letters[axis]);
    }
    Sizes order;
    Lengths shape;
    for (const char letter : wanted) {
      if (has(letter)) order.push_back(static_cast<int64_t>(kept.find(letter)));
      shape.push_back(has(letter) ? length(letter) : 1);
    }
    return reshape(permute(reduce(OpId::sum, values, summed, false), order), shape);
  }
};

std::string with_dots_spelt(std::string term, int64_t rank) {
  if (const size_t dots = term.find("..."); dots != std::string::npos) {
    std::string axes;
    for (int64_t left = rank - std::ssize(term) + 3; left > 0; --left)
      axes += static_cast<char>('0' + left);
    term.replace(dots, 3, axes);
  }
  std::string sorted = term;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    refuse("is not supported with a letter twice in one term");
  if (std::ssize(term) != rank) refuse("has an `equation` that does not fit its operands");
  return term;
}

/// One matmul, which sums over the letters that both have and that are not `needed` later.
Lettered contracted(const Lettered& a, const Lettered& b, const std::string& needed) {
  std::string batch, rows, columns, inner;
  const auto is_needed = [&](char letter) { return needed.find(letter) != std::string::npos; };
  for (const char letter : a.letters) {
    if (b.has(letter)) (is_needed(letter) ? batch : inner) += letter;
    if (!b.has(letter) && is_needed(letter)) rows += letter;
  }
  for (const char letter : b.letters) {
    if (!a.has(letter) && is_needed(letter)) columns += letter;
  }
  const auto matrices = [&](const Lettered& x, const std::string& down, const std::string& across) {
    const ImportedTensor ordered = x.arranged(batch + down + across);
    const std::span<const SymInt> lengths = ordered.shape;
    Lengths shape(lengths.begin(), lengths.begin() + std::ssize(batch));
    shape.push_back(product_of(lengths.subspan(batch.size(), down.size())));
    shape.push_back(product_of(lengths.last(across.size())));
    return reshape(ordered, shape);
  };
  for (const char letter : inner) {
    if (!a.values.builder->common(a.length(letter), b.length(letter)))
      refuse("has two lengths for one letter");
  }
  const ImportedTensor left = matrices(a, rows, inner);
  const ImportedTensor product = matmul(left, matrices(b, inner, columns));
  Lengths shape(product.shape.begin(), product.shape.end() - 2);
  for (const char letter : rows) shape.push_back(a.length(letter));
  for (const char letter : columns) shape.push_back(b.length(letter));
  return {reshape(product, shape), batch + rows + columns};
}

/// Without `->`, it is the axes of `...` and then the letters that stand once, in their order.
std::string result_letters(const std::string& equation, std::string all) {
  std::ranges::sort(all);
  std::string dots, single;
  for (const char letter : all) {
    if (letter < 'A' && !dots.starts_with(letter)) dots.insert(0, 1, letter);
    if (letter >= 'A' && std::ranges::count(all, letter) == 1) single += letter;
  }
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) return dots + single;
  const std::string term = equation.substr(arrow + 2);
  const int64_t added = term.find("...") == std::string::npos ? 0 : std::ssize(dots) - 3;
  std::string letters = with_dots_spelt(term, std::ssize(term) + added);
  if (letters.find_first_not_of(all) != std::string::npos)
    refuse("has a result with a letter of no operand");
  return letters;
}

ImportedTensor translate_einsum(const Use& use) {
  constexpr size_t most_operands = 16;
  if (use.size() > most_operands) refuse("is over the limit of {} operands", most_operands);
  std::string equation = use.text("equation", "");
  std::erase(equation, ' ');
  const auto is_allowed = [](unsigned char c) {
    return std::isalpha(c) || std::string_view(".,->").find(c) != std::string::npos;
  };
  if (!std::ranges::all_of(equation, is_allowed)) refuse("has a malformed `equation`");
  std::string rest = equation.substr(0, equation.find("->")) + ",";
  std::vector<Lettered> operands;
  std::string all;
  for (const ImportedTensor& operand : use.all_inputs()) {
    const size_t comma = rest.find(',');
    if (comma == std::string::npos) refuse("has more operands than terms");
    operands.push_back({operand, with_dots_spelt(rest.substr(0, comma), operand.rank())});
    all += operands.back().letters;
    rest.erase(0, comma + 1);
  }
  if (!rest.empty()) refuse("has more terms than operands");
  const std::string wanted = result_letters(equation, all);
  Lettered result = operands[0];
  all.erase(0, result.letters.size());
  for (const Lettered& operand : std::span(operands).subspan(1)) {
    all.erase(0, operand.letters.size());
    result = contracted(result, operand, wanted + all);
  }
  return result.arranged(wanted);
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
