#include <dagweft/runtime/classes.hpp>

#include <set>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

/// The places among `names` of the classes that the head's `classes` lists.
Sizes listed_places(const Head& head, const std::vector<std::string>& names) {
  std::map<std::string_view, int64_t> unlisted;
  for (int64_t place = 0; place < std::ssize(names); ++place) unlisted.emplace(names[place], place);
  Sizes places;
  for (const std::string& name : setting_texts(head.listed_classes)) {
    if (const auto found = unlisted.extract(name)) places.push_back(found.mapped());
  }
  return places;
}

/// Of two classes, the one that the loss singles out, if it does.
std::optional<int64_t> favoured_by_loss(const Head& head, const std::vector<std::string>& names) {
  if (head.task == Task::binary) {
    const std::string yes = lower_case(names[1]);
    const bool is_yes_or_no = (names[0] == "0" && yes == "1") || yes == "true";
    if (is_yes_or_no || !head.attributes["pos_weight"].is_null()) return 1;
  }
  const std::vector<double> weights = loss_weights_of(head, names);
  if (weights.size() != 2 || weights[0] == weights[1]) return std::nullopt;
  return weights[0] > weights[1] ? 0 : 1;
}

/// The second of two that are equally common, or whose counts the run has not stored.
int64_t rarer_class(const FittedInput& target) {
  const std::vector<int64_t>& counts = target.class_counts;
  return counts.size() == 2 && counts[0] < counts[1] ? 0 : 1;
}

}  // namespace

std::vector<double> loss_weights_of(const Head& head, const std::vector<std::string>& names) {
  const Json& stated = head.attributes[head.task == Task::binary ? "pos_weight" : "weight"];
  if (stated.is_null()) return {};
  if (head.task == Task::binary) return stated.numbers();
  std::vector<double> weights;
  for (const std::string& name : names) {
    const Json& weight =
        stated.is_list() ? stated.list()[weights.size() % stated.list().size()] : stated[name];
    weights.push_back(weight.is_number() ? weight.number() : 1);
  }
  return weights;
}

ClassList classes_of(const Graph& graph, const Head& head, const Fitted& fitted) {
  ClassList classes{class_names(graph, head, fitted)};
  classes.order = listed_places(head, classes.names);
  if (classes.names.size() == 2) {
    classes.positive =
        classes.order.empty() ? favoured_by_loss(head, classes.names) : classes.order.back();
    if (!classes.positive) classes.positive = rarer_class(fitted[head.target_input]);
  }
  const std::set<int64_t> listed(classes.order.begin(), classes.order.end());
  for (int64_t place = 0; place < std::ssize(classes.names); ++place) {
    if (!listed.contains(place)) classes.order.push_back(place);
  }
  return classes;
}

}  // namespace dagweft
