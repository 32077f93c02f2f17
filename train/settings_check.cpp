#include <dagweft/train/settings_check.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/runtime/loaded_model.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/metrics/catalogue.hpp>

namespace dagweft {
namespace {

class TrainingCheck {
 public:
  explicit TrainingCheck(const Network& network)
      : network_(network),
        train_(network.train),
        measures_(choose_measures(network, find_heads(network), Detail::epoch)) {}

  Diagnostics run() {
    check_optimizer(train_["optimizer"].object());
    if (train_["groups"].is_object()) {
      for (const Member& group : train_["groups"].object()) check_group(group);
    }
    if (train_["metrics"].is_list()) {
      for (const Json& metric : train_["metrics"].list()) check_metric(metric);
    }
    if (train_["monitor"].is_text()) check_monitor(train_["monitor"]);
    if (const Json& limit = train_["memory_limit"];
        limit.is_text() && !parse_memory_size(limit.text())) {
      fault(R"(`memory_limit` must be a size with its unit, such as "500MB" or "2GB")", limit.span);
    }
    return std::move(faults_);
  }

 private:
  void fault(std::string message, const Span& span, std::string help = {}) {
    faults_.push_back({.message = std::move(message), .span = span, .help = std::move(help)});
  }

  void check_optimizer(const Object& settings) {
    const Json& betas = settings["betas"];
    if (betas.is_list() && betas.list().size() != 2) {
      fault("`betas` must be two numbers", betas.span, "the default is [0.9, 0.999]");
    }
    const Json& nesterov = settings["nesterov"];
    if (nesterov != Json(true)) return;
    if (settings["momentum"].number() == 0 || settings["dampening"].number() != 0) {
      fault("`nesterov` needs a `momentum`, and no `dampening`", nesterov.span);
    }
  }

  void check_group(const Member& group) {
    const Object& optimizer = train_["optimizer"].object();
    Object settings = optimizer;
    for (const Member& setting : group.value.object()) {
      settings.set(setting.key, setting.value);
      if (optimizer.find(setting.key)) continue;
      fault(fmt::format("`{}` has no setting `{}`", optimizer["type"].text(), setting.key),
            setting.key_span);
    }
    if (faults_.empty()) check_optimizer(settings);
    if (optimizer["lr"].number() == 0 && settings["lr"].number() != 0) {
      fault("a group's `lr` follows the optimizer's, which is 0", settings["lr"].span,
            "to leave the other parameters as they are, give their nodes \"trainable\": false");
    }

    std::vector<std::string_view> names;
    for (const Node* variable : network_.graph.nodes_of(OpId::variable)) {
      if (attr::Variable(*variable).role() != attr::Role::parameter) continue;
      if (group_matches(group.key, variable->name())) return;
      names.push_back(variable->name());
    }
    for (const LayerInstance& part : network_.parts) {
      if (!part.variables.empty()) names.push_back(part.origin->path);
    }
    fault(fmt::format("the group `{}` matches no parameter", group.key), group.key_span,
          suggest(group.key, names));
  }

  void check_metric(const Json& metric) {
    if (std::ranges::count(measures_, metric.text(), &Measure::metric) > 0) return;
    fault(fmt::format("`{}` cannot be measured for this model's loss", metric.text()), metric.span,
          "`mae`, `rmse` and `r2` need a regression loss such as `mse_loss`, and the others a "
          "classification loss such as `cross_entropy`");
  }

  void check_monitor(const Json& monitor) {
    std::vector<std::string> keys = {"loss"};
    for (const Measure& measure : measures_) keys.push_back(measure.key);
    for (const std::string& key : std::vector(keys)) {
      keys.push_back(std::string(validation_prefix) + key);
    }
    if (std::ranges::count(keys, monitor.text()) > 0) return;
    fault(
        fmt::format("`{}` is not measured, so it cannot be monitored", monitor.text()),
        monitor.span,
        fmt::format("use {}, or add to `metrics`", quoted_list({keys.begin(), keys.end()}, "or")));
  }

  const Network& network_;
  const Object& train_;
  std::vector<Measure> measures_;
  Diagnostics faults_;
};

}  // namespace

Diagnostics check_training(const Network& network) {
  return classified(TrainingCheck(network).run(), Code::train_settings);
}

Diagnostics check_model(const Document& document, const Fitted& fitted,
                        std::vector<Requirement>* requirements) {
  const bool trains = !document.root["train"]["loss"].is_null();
  Network network =
      validate(document, build_options(fitted, trains ? Mode::training : Mode::inference));
  if (has_errors(network.diagnostics)) return std::move(network.diagnostics);
  if (requirements) *requirements = requirements_of(network);
  std::ranges::move(check_training(network), std::back_inserter(network.diagnostics));
  return std::move(network.diagnostics);
}

}  // namespace dagweft
