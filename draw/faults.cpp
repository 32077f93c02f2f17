#include <dagweft/draw/faults.hpp>

#include <algorithm>

#include <dagweft/draw/captions.hpp>

namespace dagweft {
namespace {

using ArrowKind = Diagram::Arrow::Kind;

bool lies_within(const Span& inner, const Span& outer) {
  return inner && inner.source == outer.source && inner.begin >= outer.begin &&
         inner.end <= outer.end;
}

bool has_typed_inputs(const Network& network, const LayerInstance& part) {
  return std::ranges::all_of(part.inputs, [&](const LayerInstance::Link& link) {
    return link.output < network.parts[link.part].outputs.size();
  });
}

/// All uses of a block have the same position in the file, so this picks the first one that failed
/// to build.
std::optional<size_t> part_at_fault(const Network& network, const Diagnostic& fault) {
  std::optional<size_t> best;
  int best_score = -1;
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    if (!lies_within(fault.span, part.origin->span)) continue;
    const int score = !part.outputs.empty() ? 0
                                            : 1 + has_typed_inputs(network, part) *
                                                      (1 + (part.kind == LayerInstance::Kind::op));
    if (score <= best_score) continue;
    best = index;
    best_score = score;
  }
  return best;
}

/// Whether the message is about the types of the part's inputs, which it then gives.
bool blames_inputs(const Network& network, const LayerInstance& part, const Diagnostic& fault) {
  if (part.inputs.empty() || !has_typed_inputs(network, part)) return false;
  const LayerInstance::Link& first = part.inputs[0];
  const std::string type =
      to_string(network.graph.type(network.parts[first.part].outputs[first.output]));
  const auto gives_type = [&](const std::string& text) {
    return text.find(type) != std::string::npos;
  };
  return std::ranges::any_of(fault.labels, gives_type, &Label::text) ||
         std::ranges::any_of(fault.notes, gives_type);
}

/// The boxes that can be reached from one, along the arrows or against them.
std::vector<bool> reachable_boxes(const Diagram& diagram, size_t start, bool forward) {
  std::vector<std::vector<size_t>> neighbours(diagram.boxes.size());
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    if (!arrow.carries_data() && arrow.kind != ArrowKind::control) continue;
    neighbours[forward ? arrow.from : arrow.to].push_back(forward ? arrow.to : arrow.from);
  }
  std::vector<bool> reached(diagram.boxes.size());
  for (std::vector<size_t> pending = {start}; !pending.empty();) {
    const size_t box = pending.back();
    pending.pop_back();
    if (!reached[box])
      pending.insert(pending.end(), neighbours[box].begin(), neighbours[box].end());
    reached[box] = true;
  }
  return reached;
}

void mark_cycle(Diagram& diagram, Diagram::Arrow& loop) {
  const std::vector<bool> after = reachable_boxes(diagram, loop.to, true);
  const std::vector<bool> before = reachable_boxes(diagram, loop.from, false);
  loop.faulty = true;
  for (Diagram::Arrow& arrow : diagram.arrows) {
    if (arrow.kind == ArrowKind::sharing || !after[arrow.from] || !before[arrow.to]) continue;
    arrow.faulty = diagram.boxes[arrow.from].faulty = diagram.boxes[arrow.to].faulty = true;
  }
}

}  // namespace

std::vector<Fault> find_faults(const Network& network) {
  std::vector<Fault> faults;
  for (const Diagnostic& diagnostic : network.diagnostics) {
    if (diagnostic.severity != Severity::error) continue;
    const std::optional<size_t> part = part_at_fault(network, diagnostic);
    faults.push_back(
        {&diagnostic, part, part && blames_inputs(network, network.parts[*part], diagnostic)});
  }
  return faults;
}

void mark_cycles(Diagram& diagram) {
  for (Diagram::Arrow& arrow : diagram.arrows) {
    if (arrow.kind == ArrowKind::loop && !arrow.faulty) mark_cycle(diagram, arrow);
  }
}

void mark_fault(Diagram& diagram, const Fault& fault, std::optional<size_t> box) {
  constexpr size_t width = 46;
  const size_t message = diagram.add({.id = "fault:" + std::to_string(diagram.boxes.size()),
                                      .look = Diagram::Look::message,
                                      .title = wrapped(fault.diagnostic->message, width)});
  const std::string& help = fault.diagnostic->help;
  if (!help.empty()) diagram.boxes[message].lines = {wrapped(help, width)};
  if (!box) return;
  diagram.boxes[*box].faulty = true;
  diagram.boxes[message].group = diagram.boxes[*box].group;
  for (Diagram::Arrow& arrow : diagram.arrows) {
    arrow.faulty |= fault.blames_inputs && arrow.to == *box && arrow.carries_data();
  }
  diagram.arrows.push_back(
      {.from = *box, .to = message, .kind = ArrowKind::remark, .faulty = true});
}

}  // namespace dagweft
