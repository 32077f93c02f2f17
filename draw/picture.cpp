// One picture of a scene: its boxes and frames, and the arrows between them.

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/draw/folding.hpp>
#include <dagweft/draw/scene.hpp>

namespace dagweft {
namespace {

class Painter {
 public:
  Painter(const Scene& scene, size_t root, const DrawOptions& options)
      : scene_(scene),
        items_(scene.items),
        root_(root),
        folding_(items_, root, options, items_to_reveal(scene)) {
    diagram_.name = scene.network.name;
    diagram_.caption = scene.overlay.caption;
    diagram_.left_to_right = options.left_to_right;
  }

  SceneDiagram paint() && {
    add_contents(root_, std::nullopt);
    if (scene_.overlay.seconds > 0) shade();
    for (size_t item = root_ + 1; folding_.holds(item); ++item) {
      if (items_[item].part && !folding_.is_left_out(item)) add_arrows(item);
    }
    root_ == 0 ? add_model_outputs() : add_block_outputs();
    add_removals();
    add_faults();
    return {std::move(diagram_), std::move(box_items_), std::move(group_items_)};
  }

 private:
  using Kind = Diagram::Arrow::Kind;
  using State = Folding::State;

  static std::vector<size_t> items_to_reveal(const Scene& scene) {
    std::vector<size_t> items;
    for (const Fault& fault : scene.faults) {
      if (fault.part) items.push_back(scene.items.item_of(*fault.part));
    }
    for (const size_t part : scene.overlay.revealed) items.push_back(scene.items.item_of(part));
    return items;
  }

  void add_contents(size_t holder, std::optional<size_t> group) {
    for (const size_t item : items_.children(holder)) {
      const State state = folding_.state(item);
      if (state == State::inlined) {
        add_contents(item, group);
      } else if (state == State::box) {
        boxes_[item] = diagram_.add(scene_.box(item));
        diagram_.boxes.back().group = group;
        box_items_.push_back(item);
      } else {
        const bool is_sample = state == State::sample;
        diagram_.groups.push_back(scene_.frame(item, is_sample));
        diagram_.groups.back().parent = group;
        group_items_.push_back(item);
        add_contents(is_sample ? items_.members(item)[0] : item, diagram_.groups.size() - 1);
      }
    }
  }

  /// A box in a repeat's first copy has the time of all the copies.
  void shade() {
    std::vector<double> seconds(diagram_.boxes.size());
    double longest = 0;
    for (size_t item = root_ + 1; folding_.holds(item); ++item) {
      longest = std::max(longest, seconds[last_box(item)] += scene_.marks(item).seconds);
    }
    if (std::ranges::any_of(diagram_.groups, [](const auto& group) { return group.copies > 1; })) {
      diagram_.caption += "\nWithin a repeat's frame, a time is that of all the copies.";
    }
    for (size_t box = 0; box < seconds.size(); ++box) {
      diagram_.boxes[box].heat = longest > 0 ? seconds[box] / longest : 0;
      if (seconds[box] == 0) continue;
      diagram_.boxes[box].lines.push_back(fmt::format("{} · {:.1f}%", time_caption(seconds[box]),
                                                      100 * seconds[box] / scene_.overlay.seconds));
    }
  }

  /// The box that shows the item, or for a frame the last box in it.
  size_t last_box(size_t item) const { return boxes_.at(folding_.shown(items_[item].end - 1)); }
  size_t first_box(size_t item) const { return boxes_.lower_bound(folding_.shown(item))->second; }

  /// Empty for a part outside of the picture.
  std::optional<size_t> box_of(size_t part) const {
    const size_t item = items_.item_of(part);
    return folding_.holds(item) ? std::optional(last_box(item)) : std::nullopt;
  }

  /// A box for an input or an output of the block. These have no names, so that all copies of a
  /// block share one picture. Past a few, the last box stands for all the rest.
  size_t add_end(const std::string& word) {
    constexpr size_t most_ends = 6;
    std::vector<size_t>& ends = ends_[word];
    if (ends.size() == most_ends) {
      diagram_.boxes[ends.back()].title = "other " + word + "s";
      return ends.back();
    }
    return ends.emplace_back(diagram_.add({.id = fmt::format("{}:{}", word, ends.size()),
                                           .look = Diagram::Look::terminal,
                                           .title = word}));
  }

  size_t source_of(const LayerInstance::Link& link) {
    if (const std::optional<size_t> box = box_of(link.part)) return *box;
    const auto [entry, is_new] = entries_.try_emplace({link.part, link.output});
    if (is_new) entry->second = add_end("input");
    return entry->second;
  }

  Kind kind_of(const LayerInstance::Link& link, size_t reader) const {
    const Overlay::Marks& marks = scene_.marks(reader);
    if (marks.passes_gradient) {
      const Value value = scene_.network.parts[link.part].outputs[link.output];
      if (scene_.overlay.differentiated[value.id]) return Kind::gradient;
    }
    const std::optional<size_t> lead = scene_.marks(items_.item_of(link.part)).fused_into;
    const bool is_fused =
        marks.fused_into && (marks.fused_into == link.part || marks.fused_into == lead);
    return is_fused ? Kind::fused : Kind::data;
  }

  void add_arrows(size_t item) {
    const LayerInstance& part = *items_[item].part;
    const auto join = [&](size_t other, size_t to, Kind kind, const char* label = "") {
      if (const std::optional<size_t> from = box_of(other)) connect({*from, to, kind, label});
    };
    // The data edges of a block or a repeat are drawn by the nodes inside it.
    if (items_[item].kind == BranchKind::leaf) {
      for (const LayerInstance::Link& link : part.inputs) {
        connect({source_of(link), last_box(item), kind_of(link, item), scene_.link_caption(link)});
      }
      if (scene_.shares_weights(item)) join(*part.shares, last_box(item), Kind::sharing);
    }
    for (const size_t earlier : part.after) join(earlier, first_box(item), Kind::control, "then");
    for (const size_t later : part.loops_from) {
      const std::optional<size_t> from = box_of(later);
      if (!from || folding_.state(item) != State::box) continue;
      diagram_.arrows.push_back({*from, last_box(item), Kind::loop});
    }
  }

  void connect(Diagram::Arrow arrow) {
    if (arrow.from == arrow.to) return;
    const Kind kind = arrow.carries_data() ? Kind::data : arrow.kind;
    const auto [known, is_new] =
        arrows_.try_emplace({arrow.from, arrow.to, kind, arrow.label}, diagram_.arrows.size());
    if (is_new) {
      diagram_.arrows.push_back(std::move(arrow));
    } else if (arrow.kind == Kind::gradient) {
      diagram_.arrows[known->second].kind = arrow.kind;
    }
  }

  void add_model_outputs() {
    for (const auto& [name, link] : scene_.exits) {
      const bool is_implied =
          scene_.exits.size() == 1 && name == scene_.network.parts[link.part].origin->path;
      Diagram::Box end{.id = "output:" + name, .look = Diagram::Look::terminal, .title = "output"};
      if (!is_implied) end.lines = {wrapped(name, 32)};
      connect(
          {source_of(link), diagram_.add(std::move(end)), Kind::data, scene_.link_caption(link)});
    }
  }

  void add_block_outputs() {
    for (size_t item = root_ + 1; folding_.holds(item); ++item) {
      if (items_[item].kind != BranchKind::leaf) continue;
      const size_t part = items_[item].part - scene_.network.parts.data();
      for (const auto& [output, reader] : scene_.last_readers[part]) {
        if (folding_.holds(reader)) continue;
        const LayerInstance::Link link{part, output};
        const Kind kind = reader < items_.size() ? kind_of(link, reader) : Kind::data;
        connect({last_box(item), add_end("output"), kind, scene_.link_caption(link)});
      }
    }
  }

  /// The picture of a block has those that had a neighbour in it.
  void add_removals() {
    std::map<size_t, size_t> drawn;
    for (size_t index = 0; index < scene_.overlay.removals.size(); ++index) {
      const Overlay::Removal& removal = scene_.overlay.removals[index];
      std::set<size_t> sources = boxes_of(removal.sources);
      const std::set<size_t> readers = boxes_of(removal.readers);
      for (const size_t earlier : removal.removed_sources) {
        if (drawn.contains(earlier)) sources.insert(drawn[earlier]);
      }
      if (root_ != 0 && sources.empty() && readers.empty()) continue;
      const size_t box = drawn[index] = diagram_.add(scene_.removal_box(index));
      if (!sources.empty() && !readers.empty()) {
        const std::optional<size_t> group = diagram_.boxes[*sources.rbegin()].group;
        if (group == diagram_.boxes[*readers.begin()].group) diagram_.boxes[box].group = group;
      }
      for (const size_t source : sources) connect({source, box, Kind::removed});
      for (const size_t reader : readers) {
        if (!sources.contains(reader)) connect({box, reader, Kind::removed});
      }
    }
  }

  std::set<size_t> boxes_of(const std::set<size_t>& parts) const {
    std::set<size_t> boxes;
    for (const size_t part : parts) {
      if (const std::optional<size_t> box = box_of(part)) boxes.insert(*box);
    }
    return boxes;
  }

  void add_faults() {
    mark_cycles(diagram_);
    for (const Fault& fault : scene_.faults) {
      const std::optional<size_t> box = fault.part ? box_of(*fault.part) : std::nullopt;
      if (box || root_ == 0) mark_fault(diagram_, fault, box);
    }
  }

  const Scene& scene_;
  const Hierarchy& items_;
  size_t root_;
  Folding folding_;
  Diagram diagram_;
  std::vector<size_t> box_items_;
  std::vector<size_t> group_items_;
  std::map<size_t, size_t> boxes_;                       ///< By item.
  std::map<std::pair<size_t, size_t>, size_t> entries_;  ///< The box of each tensor from outside.
  std::map<std::string, std::vector<size_t>> ends_;
  std::map<std::tuple<size_t, size_t, Kind, std::string>, size_t> arrows_;
};

}  // namespace

SceneDiagram picture_of(const Scene& scene, size_t root, const DrawOptions& options) {
  return Painter(scene, root, options).paint();
}

Diagram model_diagram(const Network& network, const DrawOptions& options, const Overlay& overlay) {
  return picture_of(Scene(network, overlay), 0, options).diagram;
}

}  // namespace dagweft
