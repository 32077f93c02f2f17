#include <dagweft/ir/passes/objectives.hpp>

#include <dagweft/ir/passes/update.hpp>

namespace dagweft {

bool names_a_loss(const Object& train) {
  return !train["loss"].is_null() || !train["losses"].is_null();
}

std::vector<Object> objectives_of(const Object& train) {
  if (!train["losses"].is_object() || train["losses"].object().empty()) return {train};
  std::vector<Object> objectives;
  for (const Member& entry : train["losses"].object()) {
    Object& objective = objectives.emplace_back(train);
    objective.erase("losses");
    objective.set("name", entry.key).span = entry.key_span;
    objective.set("params", Json::List(1, objective["name"])).span = entry.key_span;
    for (const Member& own : entry.value.object()) objective.set(own.key, own.value);
  }
  return objectives;
}

bool is_trained_by(const Object& objective, const std::string& parameter) {
  return objective["params"].is_null() || any_matches(objective["params"], parameter);
}

}  // namespace dagweft
