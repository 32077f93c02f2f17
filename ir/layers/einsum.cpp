#include <dagweft/ir/layers/einsum.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

// Operands are contracted two at a time, each pair by one matmul.

namespace dagweft {
namespace {

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

std::string labels_in(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

std::string labels_not_in(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

/// An operand, with a label for each axis.
struct Term {
  Expr values;
  std::string labels;

  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }

  /// It is 1 for a label that the operand lacks.
  Shape lengths(std::string_view wanted) const {
    Shape shape;
    for (const char label : wanted)
      shape.push_back(has_label(labels, label) ? values.dim(axis(label)) : Dim(1));
    return shape;
  }

  /// Summed over all other axes.
  Term keeping(std::string_view needed) const {
    Sizes summed;
    for (const char label : labels_not_in(labels, needed)) summed.push_back(axis(label));
    return {sum(values, summed), labels_in(labels, needed)};
  }

  /// `order` has all of its labels, and any other becomes an axis of length 1.
  Expr arranged(const std::string& order) const {
    Sizes axes;
    for (const char label : labels_in(order, labels)) axes.push_back(axis(label));
    return reshape(permute(values, axes), lengths(order));
  }

  /// With an axis for each label of `separate`, and then one for each of the groups.
  Expr grouped(std::string separate, const std::vector<std::string>& groups) const {
    Shape shape = lengths(separate);
    for (const std::string& group : groups) {
      shape.push_back(product(lengths(group)));
      separate += group;
    }
    return reshape(arranged(separate), shape);
  }
};

using LabelLengths = std::map<char, Dim>;

/// The length that each label has once axes of length 1 are broadcast.
LabelLengths label_lengths(const EinsumEquation& equation, const Exprs& operands) {
  LabelLengths lengths;
  for (size_t index = 0; index < operands.size(); ++index) {
    const Term x{operands[index], equation.operands[index]};
    for (int64_t axis = 0; axis < x.values.rank(); ++axis) {
      const char label = x.labels[axis];
      const Dim& own = x.values.dim(axis);
      Dim& length = lengths[label];
      const bool may_broadcast = x.axis(label) == axis;
      const Dim other = may_broadcast ? length : x.values.dim(x.axis(label));
      if (length.is_one()) length = own;
      if (may_broadcast && (own.is_one() || other.is_one())) continue;
      if (x.values.constraints().match(own, other)) continue;
      throw OpError(
          fmt::format("has the lengths {} and {} for {}", to_string(other), to_string(own),
                      label < 'A' ? "an axis of `...`" : fmt::format("`{}`", label)),
          {}, "equation");
    }
  }
  return lengths;
}

/// Of two axes that have one label. It becomes the last axis.
Term diagonal_of(const Term& x, int64_t first, int64_t second) {
  Term result{x.values, {}};
  Sizes order = axis_range(0, x.values.rank());
  std::erase_if(order, [&](int64_t axis) { return axis == first || axis == second; });
  Shape shape;
  for (const int64_t axis : order) {
    shape.push_back(x.values.dim(axis));
    result.labels += x.labels[axis];
  }
  order.insert(order.end(), {first, second});
  const Dim& length = x.values.dim(first);
  shape.push_back(length * length);
  Graph& graph = *x.values.graph;
  const Expr places = positions(graph, length) * length_scalar(graph, length + 1, DType::int32);
  result.values = emit(prim::Gather{.dim = std::ssize(shape) - 1},
                       {reshape(permute(x.values, order), shape), places});
  result.labels += x.labels[first];
  return result;
}

/// Without axes of length 1, which is how they broadcast, and with no label twice.
Term with_distinct_labels(Expr values, const std::string& labels) {
  Term x;
  Shape shape;
  for (int64_t axis = 0; axis < values.rank(); ++axis) {
    if (values.dim(axis).is_one()) continue;
    shape.push_back(values.dim(axis));
    x.labels += labels[axis];
  }
  x.values = reshape(values, shape);
  for (int64_t axis = 1; axis < x.values.rank(); ++axis) {
    if (const int64_t first = x.axis(x.labels[axis]); first < axis) {
      x = diagonal_of(x, first, axis);
      axis = 0;
    }
  }
  return x;
}

/// A graph must be the same at all sizes, so every named dimension counts as one typical length.
double nominal_elements(std::string_view labels, const LabelLengths& lengths) {
  constexpr double typical_length = 128;
  double elements = 1;
  for (const char label : labels) {
    const Dim& length = lengths.at(label);
    elements *= length.fixed() ? static_cast<double>(length.size) : typical_length;
  }
  return elements;
}

/// Whether `a` is the better one to serve as the single matrix of a `dense`, as a weight would.
bool is_more_like_weight(const Term& a, const Term& b, const LabelLengths& lengths) {
  const auto key = [&](const Term& x) {
    return std::pair(x.values.type().depends_on(batch_name), x.values.rank());
  };
  if (key(a) != key(b)) return key(a) < key(b);
  return nominal_elements(a.labels, lengths) < nominal_elements(b.labels, lengths);
}

/// Sums over the labels that both have and that are not `needed`.
Term contracted(Term a, Term b, const std::string& needed, const LabelLengths& lengths) {
  if (labels_in(labels_in(a.labels, b.labels), needed).empty() &&
      is_more_like_weight(a, b, lengths))
    std::swap(a, b);
  const std::string shared = labels_in(a.labels, b.labels);
  const std::string batch = labels_in(shared, needed);
  const std::string inner = labels_not_in(shared, needed);
  const std::string rows = labels_not_in(a.labels, shared);
  const std::string columns = labels_not_in(b.labels, shared);
  // A matmul gains nothing where it would read each element of an operand once.
  if (inner.empty() || rows.empty() || columns.empty()) {
    if (b.labels.size() > a.labels.size()) std::swap(a, b);
    const std::string all = a.labels + labels_not_in(b.labels, a.labels);
    return Term{a.arranged(all) * b.arranged(all), all}.keeping(needed);
  }
  const Expr result =
      batch.empty() ? emit(prim::Dense{.transposed = false},
                           {a.grouped(rows, {inner}), b.grouped("", {inner, columns})})
                    : emit(OpId::batched_matmul,
                           {a.grouped(batch, {rows, inner}), b.grouped(batch, {inner, columns})});
  Shape shape = a.lengths(batch + rows);
  std::ranges::copy(b.lengths(columns), std::back_inserter(shape));
  return {reshape(result, shape), batch + rows + columns};
}

/// The labels of the result, and of all operands but those two.
std::string needed_besides(const std::vector<Term>& operands, size_t first, size_t second,
                           std::string result) {
  for (size_t index = 0; index < operands.size(); ++index) {
    if (index != first && index != second) result += labels_not_in(operands[index].labels, result);
  }
  return result;
}

/// The greedy choice: the pair whose contraction frees the most memory, with outer products last.
std::pair<size_t, size_t> next_pair(const std::vector<Term>& operands, const std::string& result,
                                    const LabelLengths& lengths) {
  std::vector<std::tuple<bool, double, double, size_t, size_t>> choices;
  for (size_t second = 1; second < operands.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const std::string& a = operands[first].labels;
      const std::string& b = operands[second].labels;
      const std::string all = a + labels_not_in(b, a);
      const std::string kept = labels_in(all, needed_besides(operands, first, second, result));
      const double growth = nominal_elements(kept, lengths) - nominal_elements(a, lengths) -
                            nominal_elements(b, lengths);
      choices.emplace_back(labels_in(a, b).empty(), growth, nominal_elements(all, lengths), first,
                           second);
    }
  }
  const auto& best = *std::ranges::min_element(choices);
  return {std::get<3>(best), std::get<4>(best)};
}

}  // namespace

Expr einsum(std::string_view equation, const Exprs& operands) {
  Sizes ranks;
  for (const Expr operand : operands) {
    require_dtype(operand.type(), DType::float32, "every operand");
    ranks.push_back(operand.rank());
  }
  const EinsumEquation terms(equation, ranks);
  const LabelLengths lengths = label_lengths(terms, operands);
  std::vector<Term> left;
  left.reserve(operands.size());
  for (size_t index = 0; index < operands.size(); ++index)
    left.push_back(with_distinct_labels(operands[index], terms.operands[index]));
  for (size_t index = 0; index < left.size(); ++index)
    left[index] = left[index].keeping(needed_besides(left, index, index, terms.result));
  while (left.size() > 1) {
    const auto [first, second] = next_pair(left, terms.result, lengths);
    left[first] = contracted(left[first], left[second],
                             needed_besides(left, first, second, terms.result), lengths);
    left.erase(left.begin() + static_cast<ptrdiff_t>(second));
  }
  return left[0].arranged(terms.result);
}

OpDefs einsum_layers() {
  return {{.name = "einsum",
           .doc =
               "Multiplies its operands, and sums over the axes whose letters the result lacks. "
               "An axis of length 1 broadcasts, and a letter twice in one term takes a diagonal.",
           .inputs = {"operands..."},
           .attributes = {Field::text("equation",
                                      "A letter for each axis, as in `bij,bjk->bik`, and `...` for "
                                      "any others. Without `->`, the result has `...` and then the "
                                      "letters that stand once, sorted.")
                              .required()},
           .expand = [](Layer& layer) -> Exprs {
             return {einsum(layer["equation"].text(), layer.inputs)};
           }}};
}

}  // namespace dagweft
