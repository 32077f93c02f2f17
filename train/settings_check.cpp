#include <dagweft/train/settings_check.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/model/losses.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/objectives.hpp>
#include <dagweft/ir/passes/optimizer_choice.hpp>
#include <dagweft/ir/passes/sparse_gradient.hpp>
#include <dagweft/ir/passes/update.hpp>
#include <dagweft/runtime/loaded_model.hpp>
#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/metrics/catalogue.hpp>
#include <dagweft/train/metrics/meter.hpp>

namespace dagweft {
namespace {

class TrainingCheck {
 public:
  explicit TrainingCheck(const Network& network)
      : network_(network),
        measures_(choose_measures(network, measured_heads(network), Detail::epoch)) {}

  Diagnostics run() {
    const std::vector<Output> losses = losses_of(network_);
    const std::vector<Object> objectives = objectives_of(network_.train);
    for (size_t index = 0; index < objectives.size(); ++index) {
      train_ = objectives[index];
      check_optimizers(losses.empty() ? std::nullopt : std::optional(losses[index].value));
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
    // Each of `losses` may take the same key from `train`.
    const auto is_same = [&](const Diagnostic& other) {
      return other.message == message && other.span.begin == span.begin;
    };
    if (std::ranges::any_of(faults_, is_same)) return;
    faults_.push_back({.message = std::move(message), .span = span, .help = std::move(help)});
  }

  void check_optimizers(std::optional<Value> loss) {
    const Graph& graph = network_.graph;
    check_settings(train_["optimizer"].object());
    // Without a loss, the last node stands in for it.
    const OptimizerChoice choice(graph, loss.value_or(graph.nodes().back().outputs[0]), train_);
    for (const Member& group : members_of(train_["groups"])) check_group(group, choice);
    if (!loss) return;
    for (const SparseTable& table : sparse_tables(graph, *loss)) {
      if (is_trained_by(train_, table.variable->name()))
        check_sparse_table(table, choice.settings_for(*table.variable));
    }
  }

  void check_settings(const Object& settings) {
    const Json& betas = settings["betas"];
    if (betas.is_list() && betas.list().size() != 2) {
      fault("`betas` must be two numbers", betas.span, "the default is [0.9, 0.999]");
    }
    const Json& coefficients = settings["ns_coefficients"];
    if (coefficients.is_list() && coefficients.list().size() != 3) {
      fault("`ns_coefficients` must be three numbers", coefficients.span,
            "the default is [3.4445, -4.775, 2.0315]");
    }
    if (train_["optimizer"]["lr"].number() == 0) {
      check_rate_is_zero(settings["lr"], "a group's `lr`");
      check_rate_is_zero(settings["adamw_lr"], "`adamw_lr`");
    }
    const Json& nesterov = settings["nesterov"];
    if (settings["type"].text() != "sgd" || nesterov != Json(true)) return;
    if (settings["momentum"].number() == 0 || settings["dampening"].number() != 0) {
      fault("`nesterov` needs a `momentum`, and no `dampening`", nesterov.span);
    }
  }

  void check_rate_is_zero(const Json& rate, std::string_view name) {
    if (rate.is_null() || rate.number() == 0) return;
    fault(fmt::format("{} follows the optimizer's, which is 0", name),
          rate.span ? rate.span : train_["optimizer"]["lr"].span,
          "to leave the other parameters as they are, give their nodes \"trainable\": false");
  }

  void check_group(const Member& group, const OptimizerChoice& choice) {
    std::vector<std::string_view> names;
    std::set<std::string> types;
    for (const Node* variable : network_.graph.nodes_of(OpId::variable)) {
      if (attr::Variable(*variable).role() != attr::Role::parameter) continue;
      names.push_back(variable->name());
      if (!group_matches(group.key, variable->name())) continue;
      const Object settings = choice.settings_for(*variable);
      types.insert(settings["type"].text());
      if (faults_.empty()) check_settings(settings);
    }
    if (!types.empty()) return check_group_keys(group, types);
    for (const LayerInstance& part : network_.parts) {
      if (!part.variables.empty()) names.push_back(part.origin->path);
    }
    fault(fmt::format("the group `{}` matches no parameter", group.key), group.key_span,
          suggest(group.key, names));
  }

  /// `types` are the optimizers of the parameters that the group matches.
  void check_group_keys(const Member& group, std::set<std::string> types) {
    if (const Json& type = group.value["type"]; type.is_text()) {
      if (!types.contains(type.text())) {
        fault(fmt::format("the group `{}` gives no parameter to `{}`", group.key, type.text()),
              type.span, "`muon` takes only matrices, and a later group's `type` wins");
      }
      types = {type.text()};
    }
    for (const Member& setting : group.value.object()) {
      const auto has_it = [&](const std::string& type) {
        return std::ranges::count(graph_op(parse_op_id(type)).attributes, setting.key,
                                  &Field::name) > 0;
      };
      const bool is_for_all = setting.key == "type" || setting.key == "lasso";
      if (is_for_all || std::ranges::any_of(types, has_it)) continue;
      fault(fmt::format("`{}` has no setting `{}`", *types.begin(), setting.key), setting.key_span);
    }
  }

  void check_sparse_table(const SparseTable& table, const Object& settings) {
    const Origin& embedding = *table.lookup->provenance.origin;
    const auto refuse = [&](std::string_view cause, std::string_view remedy) {
      fault(fmt::format("`{}` cannot be sparse, since {}", embedding.path, cause), embedding.span,
            fmt::format("leave out `sparse`, or {}", remedy));
    };
    const std::string& type = settings["type"].text();
    const bool cycles_momentum = train_["schedule"]["cycle_momentum"] == Json(true);
    const std::string to_adam =
        fmt::format(R"(add "{}": {{"type": "adam"}} to `train.groups`)", table.variable->name());
    if (const Node* reader = table.dense_reader) {
      const Origin& other = *reader->provenance.origin;
      refuse(fmt::format("`{}` ({}) gives `{}` a dense gradient", other.path, other.op,
                         table.variable->name()),
             reader->is(OpId::lookup) ? "give it to both" : "let each have its own weight");
    } else if (type == "muon") {
      refuse("`muon` changes all rows of a matrix together", to_adam);
    } else if (type == "sgd" && (cycles_momentum || settings["momentum"].number() != 0)) {
      refuse(fmt::format("the momentum {} moves rows that a batch does not read",
                         cycles_momentum ? "that `one_cycle` gives `sgd`" : "of `sgd`"),
             to_adam);
    }
  }

  void check_metric(const Json& metric) {
    if (std::ranges::count(measures_, metric.text(), &Measure::metric) > 0) return;
    fault(fmt::format("`{}` cannot be measured for this model's loss", metric.text()), metric.span,
          "`mae`, `rmse` and `r2` need a regression loss such as `mse_loss`, `error_rate` needs "
          "`ctc_loss`, and the others a loss over fixed classes such as `cross_entropy`");
  }

  void check_monitor(const Json& monitor) {
    std::vector<std::string> keys = loss_keys(network_.train);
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
  Object train_;  ///< With the keys of the loss that is being checked.
  std::vector<Measure> measures_;
  Diagnostics faults_;
};

}  // namespace

Diagnostics check_training(const Network& network) {
  return classified(TrainingCheck(network).run(), Code::train_settings);
}

Network checked_network(const Document& document, const Fitted& fitted) {
  const bool trains = names_a_loss(members_of(document.root["train"]));
  BuildOptions options = build_options(fitted, trains ? Mode::training : Mode::inference);
  options.custom_gradients = true;
  Network network = validate(document, options);
  if (!has_errors(network.diagnostics))
    std::ranges::move(check_training(network), std::back_inserter(network.diagnostics));
  return network;
}

Diagnostics check_model(const Document& document, const Fitted& fitted,
                        std::vector<Requirement>* requirements) {
  Network network = checked_network(document, fitted);
  if (requirements && !has_errors(network.diagnostics)) *requirements = requirements_of(network);
  return std::move(network.diagnostics);
}

}  // namespace dagweft
