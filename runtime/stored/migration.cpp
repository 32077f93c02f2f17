#include <dagweft/runtime/stored/migration.hpp>

#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

/// A value of a model, and its path as `--set` would name it.
struct Setting {
  std::string path;
  Json value;
};

/// The setting, or the var that it stands for.
Setting behind_vars(const Document& model, Setting setting) {
  const Object& vars = members_of(model.root["vars"]);
  for (size_t steps = 0; steps < vars.size(); ++steps) {
    if (!setting.value.is_text() || !setting.value.text().starts_with('$')) break;
    const std::string name = setting.value.text().substr(1);
    setting = {"vars." + name, vars[name]};
  }
  return setting;
}

Setting schedule_of(const Document& model) {
  return behind_vars(model, {"train.schedule", model.root["train"]["schedule"]});
}

}  // namespace

void keep_momentum_constant(Document& model) {
  const auto [path, schedule] = schedule_of(model);
  const Json type =
      schedule.is_text() ? schedule : behind_vars(model, {"", schedule["type"]}).value;
  if (type != Json("one_cycle") || !schedule["cycle_momentum"].is_null()) return;
  apply_override(model, path + ".cycle_momentum", false, schedule.span);
}

bool keeps_momentum_constant(const Document& model) {
  return schedule_of(model).value["cycle_momentum"] == Json(false);
}

}  // namespace dagweft
