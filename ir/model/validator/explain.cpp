// Turns an op's refusal into a diagnostic in the user's own names.

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/ir/model/condition.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

/// The axes, counted from the end, on which two shapes cannot be broadcast.
std::vector<std::pair<Dim, Dim>> clashing_dims(const Shape& a, const Shape& b) {
  std::vector<std::pair<Dim, Dim>> clashes;
  for (auto x = a.rbegin(), y = b.rbegin(); x != a.rend() && y != b.rend(); ++x, ++y) {
    if (!x->is_one() && !y->is_one() && !Constraints().match(*x, *y)) clashes.emplace_back(*x, *y);
  }
  return clashes;
}

/// The name that a part has in its scope. A copy goes by its repeat's.
std::string_view written_name(size_t index, const Outline& outline) {
  std::optional<size_t> holder = outline.parts[index].parent;
  if (holder && outline.parts[*holder].kind == LayerInstance::Kind::repeat) {
    return written_name(*holder, outline);
  }
  return std::string_view(outline.path(index))
      .substr(holder ? outline.path(*holder).size() + 1 : 0);
}

/// Looks upstream, past nodes that keep the shape, for the layer that set a width.
void advise_resizing(Diagnostic& diagnostic, const Argument& operand, const Dim& actual,
                     const Dim& wanted, size_t user, const Outline& outline, const Graph& graph) {
  if (!diagnostic.help.empty() || !operand.link || !actual.fixed() || !wanted.fixed()) return;
  const auto shape_at = [&](LayerInstance::Link link) {
    return graph.type(outline.parts[link.part].outputs[link.output]).shape;
  };
  for (LayerInstance::Link link = *operand.link;;) {
    const LayerInstance& part = outline.parts[link.part];
    for (const auto* key : {"out_features", "out_channels", "hidden_size", "embedding_dim"}) {
      if (part.attributes[key] != Json(actual.size)) continue;
      const bool is_near = part.parent == outline.parts[user].parent;
      diagnostic.help = fmt::format("give `{}` {} {}",
                                    is_near ? written_name(link.part, outline) : part.origin->path,
                                    wanted.size, key);
      diagnostic.fixes = setting(*outline.steps[link.part].written, key, wanted.size);
      for (Fix& fix : diagnostic.fixes) fix.title += fmt::format(" in `{}`", part.origin->path);
      return;
    }
    if (part.inputs.empty() || shape_at(part.inputs[0]) != shape_at(link)) return;
    link = part.inputs[0];
  }
}

void advise_on_pair(Diagnostic& diagnostic, size_t part, const Types& types, const Outline& outline,
                    const Graph& graph) {
  const auto clashes = clashing_dims(types[0].shape, types[1].shape);
  if (clashes.size() != 1) return;
  const auto& [first, second] = clashes[0];
  if (first.size == second.size) {
    diagnostic.notes.push_back(fmt::format("`{}` and `{}` are equal only by coincidence",
                                           to_string(first), to_string(second)));
  }
  if (types[0].rank() != types[1].rank()) return;
  const std::vector<Argument>& operands = outline.steps[part].operands;
  advise_resizing(diagnostic, operands[1], second, first, part, outline, graph);
  advise_resizing(diagnostic, operands[0], first, second, part, outline, graph);
}

/// The input behind an operand, if a model that trains has no `batch` there.
std::optional<size_t> input_without_batch(const Argument& operand, const Outline& outline,
                                          const Graph& graph) {
  if (outline.losses.empty() || !operand.link) return std::nullopt;
  size_t index = operand.link->part;
  while (!outline.parts[index].inputs.empty()) index = outline.parts[index].inputs[0].part;
  const LayerInstance& first = outline.parts[index];
  if (first.kind != LayerInstance::Kind::input ||
      graph.type(first.outputs[0]).depends_on(batch_name)) {
    return std::nullopt;
  }
  return index;
}

void note_unmet_constraints(Diagnostic& diagnostic, const Network& network) {
  for (const Constraint& constraint : network.graph.constraints.unmet) {
    const Condition condition(constraint);
    std::vector<std::string> sizes;
    for (const auto& [name, size] : network.sizes) {
      if (condition.names.contains(name)) sizes.push_back(fmt::format("`{}` is {}", name, size));
    }
    diagnostic.notes.push_back(
        fmt::format("this needs `{}`, but {}", to_string(condition), fmt::join(sizes, " and ")));
  }
}

}  // namespace

Diagnostic explain(const OpError& error, size_t part, const Types& types, const Outline& outline,
                   const Network& network) {
  constexpr size_t most_labels = 8;
  const Graph& graph = network.graph;
  const LayerInstance& refused = outline.parts[part];
  const LayerDetails& step = outline.steps[part];
  const Json& written = *step.written;
  const Json& culprit = written[step.op ? error.attribute : "shape"];
  const std::string_view subject = step.op ? step.op->name : written_name(part, outline);
  Diagnostic diagnostic{.message = fmt::format("`{}` {}", subject, error.message),
                        .span = culprit.is_null() ? written["op"].span : culprit.span,
                        .help = error.help,
                        .code = Code::shape};

  for (size_t index = 0; index < std::min(types.size(), most_labels); ++index) {
    const Argument& operand = step.operands[index];
    if (operand.written && operand.written->span && !operand.written->span.source->text.empty()) {
      diagnostic.labels.push_back({operand.written->span, to_string(types[index])});
    } else if (operand.link) {
      diagnostic.notes.push_back(fmt::format(
          "it reads `{}`, which is {}", outline.path(operand.link->part), to_string(types[index])));
    }
  }
  if (culprit.is_null() && !diagnostic.labels.empty()) diagnostic.span = diagnostic.labels[0].span;
  if (!diagnostic.span) diagnostic.notes.push_back(fmt::format("at `{}`", refused.origin->path));
  if (types.size() == 2 && step.op->traits.elementwise) {
    advise_on_pair(diagnostic, part, types, outline, graph);
  }
  note_unmet_constraints(diagnostic, network);
  const auto input =
      types.empty() ? std::nullopt : input_without_batch(step.operands[0], outline, graph);
  if (input) {
    diagnostic.notes.push_back(
        fmt::format("the shape of input `{}` does not start with \"batch\"", outline.path(*input)));
  }
  return diagnostic;
}

}  // namespace dagweft::validator
