// `train.losses`.

#include <fmt/format.h>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/losses.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/ir/passes/objectives.hpp>

namespace dagweft::validator {

void settle_losses(const Json& written, Object& checked, Reporter& reporter) {
  if (!checked["losses"].is_object()) return;
  const Span place = written["losses"].span;
  const auto refuse = [&](std::string message, const Span& span, std::string help) {
    reporter.error(Code::train_settings, std::move(message), span, std::move(help));
  };
  Object& losses = checked.find("losses")->value.object();
  if (losses.size() > max_losses)
    reporter.abandon(fmt::format("`losses` is over the limit of {}", max_losses), place);
  if (losses.empty())
    refuse("`losses` is empty", place, R"(write it like {"NAME": {"loss": NODE}})");
  if (!checked["loss"].is_null()) {
    refuse("`loss` and `losses` exclude each other", checked["loss"].span,
           "make this loss one of `losses`");
  }
  if (const Json& folds = checked["folds"]; folds.is_integer() && folds.integer() > 1) {
    refuse("the folds of a model with `losses` cannot be joined into one", folds.span,
           "hold rows out with `data.validation`");
  }
  for (Member& entry : losses) {
    if (!is_word(entry.key)) {
      refuse(fmt::format("`{}` cannot name a loss", entry.key), entry.key_span,
             "use letters, digits and `_`, and name its weights under `params`");
    }
    for (const char* key : {"optimizer", "schedule", "warmup_steps"}) {
      if (entry.value.is_object() && written["losses"][entry.key][key].is_null())
        entry.value.object().erase(key);
    }
  }
}

void check_losses(const Network& network, Reporter& reporter) {
  if (network.losses.empty()) return;
  reporter.within.reset();
  std::vector<std::string> paths;
  for (const Node* variable : network.graph.nodes_of(OpId::variable))
    paths.push_back(variable->name());
  const std::vector<Object> objectives = objectives_of(network.train);
  const std::vector<std::vector<Value>> weights = weights_of_each_loss(network);
  for (size_t index = 0; index < objectives.size(); ++index) {
    const Object& objective = objectives[index];
    const std::string& name = objective["name"].text();
    const size_t faults_before = reporter.fault_count();
    const bool has_params = !network.train["losses"][name]["params"].is_null();
    if (has_params) require_matches(objective["params"], paths, "weight", reporter);
    if (!weights[index].empty() || reporter.fault_count() > faults_before) continue;
    reporter.error(
        Code::train_settings, fmt::format("the loss `{}` has nothing to train", name),
        objective["params"].span,
        fmt::format("`{}` must give a gradient to a trainable weight {}", objective["loss"].text(),
                    has_params
                        ? "among these"
                        : fmt::format("of a node `{}`, or of those that `params` names", name)));
  }
}

}  // namespace dagweft::validator
