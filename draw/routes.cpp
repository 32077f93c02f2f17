#include <dagweft/draw/routes.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

namespace dagweft {
namespace {

/// Must outweigh the weight of 128 with which Graphviz keeps each nested cluster narrow.
constexpr int main_line_weight = 1000;
/// Enough to put the first boxes of all branches in one row.
constexpr int branch_start_weight = 2;

/// For each arrow, whether it is on both the longest path into its head and the longest path out of
/// its tail. A box has at most one such arrow on each side, so they form chains.
std::vector<bool> main_lines(const Diagram& diagram) {
  struct Way {
    int length = 0;
    const Diagram::Arrow* arrow = nullptr;
  };
  std::vector<Way> into(diagram.boxes.size());
  std::vector<Way> onward(diagram.boxes.size());
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    const int length = into[arrow.from].length + 1;
    if (arrow.carries_data() && length > into[arrow.to].length) into[arrow.to] = {length, &arrow};
  }
  for (const Diagram::Arrow& arrow : diagram.arrows | std::views::reverse) {
    const int length = onward[arrow.to].length + 1;
    if (into[arrow.to].arrow == &arrow && length >= onward[arrow.from].length) {
      onward[arrow.from] = {length, &arrow};
    }
  }
  std::vector<bool> straight;
  straight.reserve(diagram.arrows.size());
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    straight.push_back(onward[arrow.from].arrow == &arrow);
  }
  return straight;
}

/// Main lines are straight, so other arrows give way to them. But where three or more branches
/// part or meet, none is preferred, and they spread to both sides.
std::vector<int> arrow_weights(const Diagram& diagram) {
  struct Degrees {
    int in = 0;
    int out = 0;
    int branches_in = 0;
    int branches_out = 0;
  };
  std::vector<Degrees> boxes(diagram.boxes.size());
  auto data = diagram.arrows | std::views::filter(&Diagram::Arrow::carries_data);
  for (const Diagram::Arrow& arrow : data) {
    ++boxes[arrow.from].out;
    ++boxes[arrow.to].in;
  }
  for (const Diagram::Arrow& arrow : data) {
    boxes[arrow.from].branches_out += boxes[arrow.to].in == 1 && boxes[arrow.to].out > 0;
    boxes[arrow.to].branches_in += boxes[arrow.from].out == 1 && boxes[arrow.from].in > 0;
  }
  const std::vector<bool> is_main = main_lines(diagram);
  std::vector<int> weights;
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    const bool spreads = boxes[arrow.from].branches_out > 2 || boxes[arrow.to].branches_in > 2;
    const int otherwise = arrow.carries_data() && boxes[arrow.to].in == 1 ? branch_start_weight : 1;
    weights.push_back(is_main[weights.size()] && !spreads ? main_line_weight : otherwise);
  }
  return weights;
}

bool is_tangled(const Diagram& diagram) {
  constexpr int64_t always_bearable = 600;
  constexpr int64_t bearable_for_a_box = 10;
  std::vector<int64_t> rows(diagram.boxes.size());
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    if (arrow.carries_data()) rows[arrow.to] = std::max(rows[arrow.to], rows[arrow.from] + 1);
  }
  // A box with no inputs is drawn just above its first reader.
  int64_t passed = 0;
  for (const Diagram::Arrow& arrow : diagram.arrows) {
    if (rows[arrow.from] == 0) rows[arrow.from] = rows[arrow.to];
    passed += std::abs(rows[arrow.to] - rows[arrow.from]);
  }
  return passed > std::max(always_bearable, bearable_for_a_box * std::ssize(diagram.boxes));
}

/// The frames around its head and not around its tail, from the outermost.
std::vector<size_t> frames_entered(const Diagram& diagram, const Diagram::Arrow& arrow) {
  std::vector<size_t> entered;
  std::optional<size_t> left = diagram.boxes[arrow.from].group;
  for (std::optional<size_t> group = diagram.boxes[arrow.to].group; group != left;) {
    if (left > group) {
      left = diagram.groups[*left].parent;
    } else {
      entered.insert(entered.begin(), *group);
      group = diagram.groups[*group].parent;
    }
  }
  return entered;
}

class Router {
 public:
  explicit Router(const Diagram& diagram) : diagram_(diagram), gate_counts_(diagram.groups.size()) {
    for (const Diagram::Arrow& arrow : diagram.arrows) {
      for (const size_t group : frames_entered(diagram, arrow))
        ++readers_[{group, arrow.from, arrow.label}];
      if (arrow.carries_data()) last_arrows_[{arrow.from, arrow.label}] = &arrow;
    }
  }

  void add(const Diagram::Arrow& arrow, int weight) {
    Routes::Stop from{arrow.from};
    if (!arrow.carries_data()) {
      routes.legs.push_back({from, {arrow.to}, arrow.kind, arrow.label, arrow.faulty});
      return;
    }
    for (const size_t group : frames_entered(diagram_, arrow)) {
      const Entry key{group, arrow.from, arrow.label};
      // A lone skip connection comes in from the side, where a label would lie across the frame.
      if (weight == 1 && readers_[key] == 1 && !must_carry_label(arrow))
        return add_leg(from, {arrow.to}, arrow, weight, /*may_label=*/false);
      const auto [known, is_new] = entries_.try_emplace(key, routes.legs.size());
      if (is_new) add_leg(from, add_gate(group), arrow, weight);
      Routes::Leg& entry = routes.legs[known->second];
      entry.weight = std::max(entry.weight, weight);
      entry.faulty |= arrow.faulty;
      if (arrow.kind == Diagram::Arrow::Kind::gradient) entry.kind = arrow.kind;
      from = entry.to;
    }
    add_leg(from, {arrow.to}, arrow, weight);
  }

  Routes routes;

 private:
  /// A frame, and a tensor that enters it, which is identified by its source box and its label.
  using Entry = std::tuple<size_t, size_t, std::string_view>;
  using TensorKey = std::pair<size_t, std::string_view>;

  Routes::Stop add_gate(size_t group) {
    routes.gates.push_back(
        {group, fmt::format("gate {}:{}", ++gate_counts_[group], diagram_.groups[group].id)});
    return {routes.gates.size() - 1, true};
  }

  bool must_carry_label(const Diagram::Arrow& arrow) const {
    const TensorKey tensor{arrow.from, arrow.label};
    return !arrow.label.empty() && !labelled_.contains(tensor) && last_arrows_.at(tensor) == &arrow;
  }

  void add_leg(Routes::Stop from, Routes::Stop to, const Diagram::Arrow& arrow, int weight,
               bool may_label = true) {
    const bool is_first = may_label && labelled_.emplace(arrow.from, arrow.label).second;
    const bool is_labelled = is_first || (arrow.faulty && !to.is_gate);
    routes.legs.push_back(
        {from, to, arrow.kind, is_labelled ? arrow.label : "", arrow.faulty, weight});
    if (from.is_gate) ++routes.gates[from.index].branches;
  }

  const Diagram& diagram_;
  std::vector<int> gate_counts_;
  std::map<Entry, int> readers_;
  std::map<Entry, size_t> entries_;  ///< The leg to its gate.
  std::set<TensorKey> labelled_;
  std::map<TensorKey, const Diagram::Arrow*> last_arrows_;
};

}  // namespace

Routes route(const Diagram& diagram) {
  const std::vector<int> weights = arrow_weights(diagram);
  Router router(diagram);
  for (size_t arrow = 0; arrow < diagram.arrows.size(); ++arrow) {
    router.add(diagram.arrows[arrow], weights[arrow]);
  }
  // A tensor that branches in a frame still enters it straight.
  for (Routes::Leg& leg : router.routes.legs) {
    if (leg.to.is_gate && router.routes.gates[leg.to.index].branches > 2)
      leg.weight = main_line_weight;
  }
  router.routes.is_tangled = is_tangled(diagram);
  return std::move(router.routes);
}

}  // namespace dagweft
