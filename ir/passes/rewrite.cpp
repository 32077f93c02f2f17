#include <dagweft/ir/passes/rewrite.hpp>

#include <algorithm>
#include <stdexcept>

namespace dagweft {

Value Rewriter::required_lookup(Value value) const {
  if (lookup(value)) return lookup(value).value;
  throw std::logic_error("it dropped a node that is still needed");
}

Node Rewriter::translate(const Node& node) const {
  Node result = node;
  for (Value& input : result.inputs) input = required_lookup(input);
  std::erase_if(result.after, [&](Value earlier) { return !lookup(earlier); });
  for (Value& earlier : result.after) earlier = lookup(earlier).value;
  return result;
}

void Rewriter::copy(const Node& node) {
  replace(node, exprs_of(target_, target_.append(translate(node)).outputs));
}

void Rewriter::replace(const Node& node, const Exprs& results) {
  for (size_t index = 0; index < results.size(); ++index) {
    replacements_[node.outputs.at(index).id] = results[index];
  }
}

Graph Rewriter::run(const std::function<void(const Node&)>& visit) {
  for (const Node& node : source_.nodes()) {
    target_.provenance = node.provenance;
    visit(node);
  }
  for (const Output& output : source_.outputs) {
    target_.outputs.push_back({output.name, required_lookup(output.value)});
  }
  for (const Update& update : source_.updates) {
    const Update moved{required_lookup(update.variable), required_lookup(update.value)};
    if (moved.variable != moved.value) target_.updates.push_back(moved);
  }
  // The shape rules have only repeated what the model needs, but a decomposition may assume more.
  Constraints kept = source_.constraints;
  std::ranges::move(target_.constraints.assumed, std::back_inserter(kept.assumed));
  target_.constraints = std::move(kept);
  return std::move(target_);
}

}  // namespace dagweft
