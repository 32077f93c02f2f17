#include <array>

#include <fmt/format.h>

#include <dagweft/draw/dot_style.hpp>

namespace dagweft {
namespace {

class DotWriter {
 public:
  explicit DotWriter(const Diagram& diagram)
      : diagram_(diagram), routes_(route(diagram)), contents_(diagram.groups.size() + 1) {
    for (const Diagram::Box& box : diagram.boxes) contents_of(box.group).boxes.push_back(&box);
    for (const Routes::Gate& gate : routes_.gates) contents_of(gate.group).gates.push_back(&gate);
    for (size_t group = 0; group < diagram.groups.size(); ++group) {
      contents_of(diagram.groups[group].parent).groups.push_back(group);
    }
    for (const Routes::Leg& leg : routes_.legs) {
      if (leg.kind != Diagram::Arrow::Kind::remark) continue;
      contents_of(diagram.boxes[leg.from.index].group).remarks.push_back(&leg);
    }
  }

  std::string write() {
    line(0, fmt::format("digraph {} {{", dot_id(diagram_.name)));
    for (const std::string& statement : default_attributes(diagram_, routes_)) line(1, statement);
    write_contents(std::nullopt, 1);
    for (const Routes::Leg& leg : routes_.legs) {
      statement(1, id_of(leg.from) + " -> " + id_of(leg.to), leg_attributes(leg));
    }
    // Last, so that no cluster inherits it.
    if (!diagram_.caption.empty()) statement(1, "graph", caption_attribute(diagram_.caption));
    return std::move(dot_) + "}\n";
  }

 private:
  struct Contents {
    std::vector<const Diagram::Box*> boxes;
    std::vector<const Routes::Gate*> gates;
    std::vector<const Routes::Leg*> remarks;
    std::vector<size_t> groups;
  };

  Contents& contents_of(std::optional<size_t> group) { return contents_[group ? *group + 1 : 0]; }

  std::string id_of(Routes::Stop stop) const {
    return dot_id(stop.is_gate ? routes_.gates[stop.index].id : diagram_.boxes[stop.index].id);
  }

  void line(size_t depth, std::string_view text) {
    dot_.append(2 * depth, ' ').append(text) += '\n';
  }

  void statement(size_t depth, const std::string& subject, const std::string& attributes) {
    line(depth, attributes.empty() ? subject + ";" : fmt::format("{} [{}];", subject, attributes));
  }

  /// Wraps what `write` writes in an invisible cluster. Graphviz treats the cluster at either end
  /// of a passing edge as an obstacle, even if it contains the edge being routed, and would send
  /// that edge on a detour.
  template <class Write>
  void apart_if(bool is_needed, const std::string& id, size_t depth, const Write& write) {
    if (!is_needed) return write(depth);
    line(depth, fmt::format("subgraph {} {{", dot_id("cluster apart:" + id)));
    statement(depth + 1, "graph", "style=invis, margin=0");
    write(depth + 1);
    line(depth, "}");
  }

  void write_contents(std::optional<size_t> group, size_t depth) {
    const Contents& contents = contents_of(group);
    for (const Diagram::Box* box : contents.boxes) {
      const bool is_in_row = box->faulty || box->look == Diagram::Look::message;
      apart_if(group && !contents.groups.empty() && !is_in_row, box->id, depth, [&](size_t inner) {
        statement(inner, dot_id(box->id), box_attributes(*box, diagram_.left_to_right));
      });
    }
    for (const Routes::Leg* leg : contents.remarks) {
      line(depth, fmt::format("{{rank=same; {}; {};}}", id_of(leg->from), id_of(leg->to)));
    }
    for (const size_t inner : contents.groups) {
      line(depth, fmt::format("subgraph {} {{", dot_id("cluster:" + diagram_.groups[inner].id)));
      statement(depth + 1, "graph", frame_attributes(diagram_.groups[inner], depth));
      apart_if(!contents_of(inner).groups.empty(), "top:" + diagram_.groups[inner].id, depth + 1,
               [&](size_t row_depth) { write_top_row(inner, row_depth); });
      write_contents(inner, depth + 1);
      line(depth, "}");
    }
  }

  /// The caption is a node beside the gates. Edges go around a node, but cross a cluster's label.
  void write_top_row(size_t group, size_t depth) {
    const std::string caption = dot_id("caption:" + diagram_.groups[group].id);
    statement(depth, caption, frame_caption_attributes(diagram_.groups[group]));
    const std::vector<const Routes::Gate*>& gates = contents_of(group).gates;
    if (gates.empty()) return;
    line(depth, "{");
    line(depth + 1, "rank=same;");
    for (const Routes::Gate* gate : gates) {
      statement(depth + 1, dot_id(gate->id), gate_attributes(*gate));
      std::array order = {caption, dot_id(gate->id)};
      // In a left-to-right layout, Graphviz orders a rank from the bottom.
      if (diagram_.left_to_right) std::swap(order[0], order[1]);
      statement(depth + 1, order[0] + " -> " + order[1], "style=invis");
    }
    line(depth, "}");
  }

  const Diagram& diagram_;
  Routes routes_;
  std::vector<Contents> contents_;  ///< Of the whole, then of each group.
  std::string dot_;
};

}  // namespace

std::string to_dot(const Diagram& diagram) { return DotWriter(diagram).write(); }

}  // namespace dagweft
