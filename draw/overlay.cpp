#include <dagweft/draw/overlay.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

/// Finds the part from which a graph's node came, in this build of the model or in another.
class PartFinder {
 public:
  explicit PartFinder(const Network& network) {
    for (size_t part = 0; part < network.parts.size(); ++part) {
      by_path_.emplace(network.parts[part].origin->path, part);
    }
  }

  std::optional<size_t> operator()(const Provenance& provenance) const {
    const auto found = provenance.origin ? by_path_.find(provenance.origin->path) : by_path_.end();
    return found == by_path_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<std::string_view, size_t> by_path_;
};

/// Whether each value lies on a path that gradients take from the loss to a trainable parameter.
std::vector<bool> differentiated_values(const Graph& graph, Value loss) {
  std::vector<bool> learns(graph.value_count());
  for (const Node& node : graph.nodes()) {
    const bool varies =
        node.is(OpId::variable)
            ? attr::Variable(node).trainable()
            : !node.op->traits.no_gradient &&
                  std::ranges::any_of(node.inputs, [&](Value x) { return learns[x.id]; });
    for (const Value y : node.outputs)
      learns[y.id] = varies && graph.type(y).dtype == DType::float32;
  }
  std::vector<bool> reached(graph.value_count());
  reached[loss.id] = learns[loss.id];
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, [&](Value y) { return reached[y.id]; })) continue;
    for (const Value x : node.inputs) reached[x.id] = learns[x.id];
  }
  return reached;
}

/// The kernel's latest phase. One that rematerializes also has nodes of an earlier phase.
Phase phase_of(const DrawnKernel& kernel) {
  Phase phase = Phase::forward;
  for (const Provenance& provenance : kernel.origins) phase = std::max(phase, provenance.phase);
  return phase;
}

std::vector<size_t> parts_in(const DrawnKernel& kernel, const PartFinder& part_of) {
  std::vector<size_t> parts;
  const Phase phase = phase_of(kernel);
  for (const Provenance& provenance : kernel.origins) {
    const std::optional<size_t> part =
        provenance.phase == phase ? part_of(provenance) : std::nullopt;
    if (part && std::ranges::count(parts, *part) == 0) parts.push_back(*part);
  }
  return parts;
}

/// `mul+add+mul` is `mul+add`.
std::string distinct_steps(const std::string& name) {
  Tallied steps;
  for (const auto step : std::views::split(name, '+')) steps.add({step.begin(), step.end()});
  return fmt::format("{}", fmt::join(steps.words(), "+"));
}

Diagram::Row work_row(const std::vector<const Overlay::Work*>& alike, bool is_brief,
                      bool of_kernels) {
  const size_t width = is_brief ? 44 : 28;
  constexpr size_t most_lines = 3;
  using Look = Diagram::Look;
  constexpr std::array looks = {Look::forward, Look::backward, Look::update};
  constexpr std::array phases = {"forward", "backward", "update"};
  Tallied names;
  Tallied layouts;
  for (const Overlay::Work* work : alike) {
    names.add(is_brief ? work->name.substr(0, work->name.find('+')) : work->name);
    if (!work->layout.empty()) layouts.add(work->layout);
  }
  const Overlay::Work& first = *alike[0];
  const auto phase = static_cast<size_t>(first.phase);
  const bool counts = !first.code.empty();
  Diagram::Row row{
      first.reorders ? Look::reorder : looks[phase],
      {phases[phase], listed(counts ? names.counted() : names.words(), width, most_lines)}};
  if (of_kernels)
    row.cells.insert(row.cells.end(), {first.code, listed(layouts.words(), width / 2, most_lines)});
  return row;
}

}  // namespace

Overlay training_overlay(const Network& network, const Graph& step) {
  Overlay overlay{
      .differentiated = differentiated_values(network.graph, network.loss->value),
      .caption = "Values flow along the grey arrows, and gradients back along the orange."};
  for (size_t part = 0; part < network.parts.size(); ++part) {
    for (const Value output : network.parts[part].outputs) {
      if (overlay.differentiated[output.id]) overlay.parts[part].passes_gradient = true;
    }
  }
  const PartFinder part_of(network);
  for (const Node& node : step.nodes()) {
    const std::optional<size_t> part = part_of(node.provenance);
    const Phase phase = node.provenance.phase;
    if (!part || phase == Phase::forward || node.inputs.empty() || node.op->traits.view) continue;
    overlay.parts[*part].work.push_back({phase, std::string(node.op->name)});
  }
  return overlay;
}

Overlay fused_overlay(const Network& network, const std::vector<DrawnKernel>& kernels) {
  Overlay overlay{
      .caption = fmt::format("{} kernels, each with its code and the layout of its result.\n"
                             "A layout orders the axes: abcd is plain, and acdb is channels last.\n"
                             "Yellow rows change a layout. A thick arrow stays within one kernel.",
                             fmt::group_digits(kernels.size()))};
  const PartFinder part_of(network);
  for (const DrawnKernel& kernel : kernels) {
    const std::vector<size_t> parts = parts_in(kernel, part_of);
    // Leave out the kernels that only feed data, or combine the threads' partial sums.
    if (parts.empty() || kernel.name == "input" || kernel.name == "combine") continue;
    const Phase phase = phase_of(kernel);
    overlay.parts[parts[0]].work.push_back(
        {phase, distinct_steps(kernel.name), kernel.implementation, kernel.layout,
         kernel.name == "reorder" || kernel.name.ends_with("pack")});
    const std::string& lead = network.parts[parts[0]].origin->path;
    for (const size_t part : std::span(parts).subspan(1)) {
      const bool is_near = network.parts[part].parent &&
                           network.parts[part].parent == network.parts[parts[0]].parent;
      const size_t skipped =
          is_near ? network.parts[*network.parts[part].parent].origin->path.size() + 1 : 0;
      overlay.parts[part].work.push_back(
          {.phase = phase, .name = "fused with " + lead.substr(skipped), .is_mention = true});
      if (phase == Phase::forward) overlay.parts[part].fused_into = parts[0];
    }
  }
  return overlay;
}

void add_times(Overlay& overlay, const Network& network, const std::vector<DrawnKernel>& kernels) {
  const PartFinder part_of(network);
  for (const DrawnKernel& kernel : kernels) {
    overlay.seconds += kernel.seconds;
    const std::vector<size_t> parts = parts_in(kernel, part_of);
    if (!parts.empty()) overlay.parts[parts[0]].seconds += kernel.seconds;
  }
  overlay.caption += fmt::format("{}The kernels of {} take {}. The slowest nodes are orange.",
                                 overlay.caption.empty() ? "" : "\n",
                                 network.loss ? "a training step" : "a forward pass",
                                 time_caption(overlay.seconds));
}

std::vector<Diagram::Row> work_rows(const std::vector<const Overlay::Work*>& work, bool is_brief) {
  std::vector<std::vector<const Overlay::Work*>> groups;
  bool of_kernels = false;
  for (const Overlay::Work* one : work) {
    const auto group = std::ranges::find_if(groups, [&](const auto& alike) {
      const Overlay::Work& other = *alike[0];
      return other.phase == one->phase && (is_brief || other.code == one->code) &&
             other.reorders == one->reorders;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(one);
    of_kernels |= !is_brief && !one->code.empty();
  }
  std::ranges::stable_sort(groups, {}, [](const auto& alike) {
    return std::pair(alike[0]->phase, alike[0]->is_mention);
  });
  std::vector<Diagram::Row> rows;
  for (size_t index = 0; index < groups.size(); ++index) {
    rows.push_back(work_row(groups[index], is_brief, of_kernels));
    if (index > 0 && groups[index][0]->phase == groups[index - 1][0]->phase)
      rows.back().cells[0].clear();
  }
  return rows;
}

}  // namespace dagweft
