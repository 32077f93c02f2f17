// What is allowed in a model, but seldom meant.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/model/losses.hpp>
#include <dagweft/ir/model/requirements.hpp>
#include <dagweft/ir/model/validator/misfits.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

class WarningFinder {
 public:
  WarningFinder(const Outline& outline, const Network& network, Reporter& reporter)
      : outline_(outline), parts_(outline.parts), network_(network), reporter_(reporter) {}

  void run() {
    const std::vector<bool> used = used_parts();
    warn_of_unused(used);
    if (network_.loss && shows_gradients(outline_, network_)) warn_of_missing_gradients(used);
    for (size_t part = 0; part < parts_.size(); ++part) warn_of_misfit(part);
    for (const Requirement& requirement : requirements_of(network_)) warn_of_narrow(requirement);
  }

 private:
  /// A named dimension is meant to vary, so a node that hardly lets it is probably a mistake.
  void warn_of_narrow(const Requirement& requirement) {
    if (requirement.effect == Requirement::Effect::restricts) return;
    const Origin& origin = *requirement.origin;
    const std::vector<std::string>& names = requirement.names;
    const auto part = std::ranges::find(parts_, requirement.origin, &LayerInstance::origin);
    reporter_.within = part == parts_.end() ? std::nullopt : part->parent;
    Diagnostic warning{
        .span = origin.span, .severity = Severity::warning, .code = Code::suspicious};
    if (requirement.effect == Requirement::Effect::ties_names) {
      warning.message =
          fmt::format("`{}` ties {} together: it needs `{}`", origin.op,
                      quoted_list({names.begin(), names.end()}, "and"), requirement.text);
    } else {
      warning.message = fmt::format("`{}` works only if `{}`", origin.op, requirement.text);
      warning.help =
          fmt::format("if that is meant, give the inputs a number in place of `{}`", names[0]);
    }
    reporter_.add(std::move(warning));
  }

  /// Those that reach an output or the loss, and the blocks and repeats around them.
  std::vector<bool> used_parts() const {
    std::vector<bool> used(parts_.size());
    std::vector<size_t> pending;
    const auto use = [&](size_t part) {
      if (!used[part]) pending.push_back(part);
      used[part] = true;
    };
    const auto read = [&](const Argument& operand) {
      if (operand.link) use(operand.link->part);
    };
    for (const auto& [name, operand] : outline_.outputs) read(operand);
    for (const auto& [name, operand] : outline_.losses) read(operand);
    while (!pending.empty()) {
      const size_t index = pending.back();
      const LayerInstance& part = parts_[index];
      pending.pop_back();
      if (part.kind == LayerInstance::Kind::op)
        std::ranges::for_each(outline_.steps[index].operands, read);
      if (part.parent) use(*part.parent);
      for (size_t earlier : part.after) {
        earlier = outline_.steps[earlier].last_copy.value_or(earlier);
        use(earlier);
        std::ranges::for_each(outline_.steps[earlier].results, read);
      }
    }
    return used;
  }

  /// Only the end of an unused chain is named, and only the outermost of unused blocks.
  void warn_of_unused(const std::vector<bool>& used) {
    const auto outermost = [&](size_t part) {
      while (parts_[part].parent && !used[*parts_[part].parent]) part = *parts_[part].parent;
      return part;
    };
    std::vector<bool> is_needed(parts_.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (parts_[part].shares) is_needed[outermost(*parts_[part].shares)] = true;
      if (parts_[part].kind != LayerInstance::Kind::op) continue;
      for (const LayerInstance::Link& input : parts_[part].inputs) {
        if (outermost(input.part) != outermost(part)) is_needed[outermost(input.part)] = true;
      }
    }
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (used[part] || is_needed[part] || outermost(part) != part) continue;
      // A teacher is often a whole model, which brings its loss along.
      if (parts_[part].parent && parts_[*parts_[part].parent].eval) continue;
      const bool is_input = parts_[part].kind == LayerInstance::Kind::input;
      const std::string_view verb = is_input ? "is never read" : "reaches no output or loss";
      add(part, fmt::format("`{}` {}", outline_.path(part), verb),
          is_input ? "" : "use it, list it in `outputs`, or remove it");
    }
  }

  void warn_of_missing_gradients(const std::vector<bool>& used) {
    const Graph& graph = network_.graph;
    std::set<Value> learning;
    for (const std::vector<Value>& weights : weights_of_each_loss(network_))
      learning.insert(weights.begin(), weights.end());
    for (size_t part = 0; part < parts_.size(); ++part) {
      const auto starved = std::ranges::find_if(parts_[part].variables, [&](Value variable) {
        return attr::Variable(graph.producer(variable)).trainable() && !learning.contains(variable);
      });
      if (!used[part] || starved == parts_[part].variables.end()) continue;
      const std::string& weight = graph.producer(*starved).name();
      add(part,
          network_.losses.empty()
              ? fmt::format("`{}` gets no gradient from the loss `{}`", weight, network_.loss->name)
              : fmt::format("none of `losses` trains `{}`", weight),
          R"(if it is not meant to learn, give it "trainable": false)", nullptr,
          setting(*outline_.steps[part].written, "trainable", false));
    }
  }

  void warn_of_misfit(size_t index) {
    const LayerDetails& step = outline_.steps[index];
    if (parts_[index].kind != LayerInstance::Kind::op) return;
    const size_t place = misreadable_operand(step.op->id);
    if (step.operands.size() <= place || !step.operands[place].link) return;
    const std::optional<Misfit> misfit =
        find_misfit(parts_, step.op->id, step.operands[place].link->part);
    if (!misfit) return;
    add(index,
        fmt::format("`{}` is given the result of a `{}`, `{}`", step.op->name,
                    parts_[misfit->source].origin->op, outline_.path(misfit->source)),
        misfit->help, step.operands[place].written);
  }

  /// Once for a node, however often its block is used.
  void add(size_t part, std::string message, std::string_view help, const Json* culprit = nullptr,
           Fixes fixes = {}) {
    const Json& written = *outline_.steps[part].written;
    if (!warned_.emplace(&written, help).second) return;
    Span span = parts_[part].origin->span;
    for (const Json* narrower : {&written["op"], &written["name"], culprit}) {
      if (narrower && narrower->span) span = narrower->span;
    }
    reporter_.within = parts_[part].parent;
    reporter_.add(Diagnostic{.message = std::move(message),
                             .span = span,
                             .help = std::string(help),
                             .severity = Severity::warning,
                             .code = Code::suspicious,
                             .fixes = std::move(fixes)});
  }

  const Outline& outline_;
  const std::vector<LayerInstance>& parts_;
  const Network& network_;
  Reporter& reporter_;
  std::set<std::pair<const Json*, std::string_view>> warned_;
};

}  // namespace

void warn(const Outline& outline, const Network& network, Reporter& reporter) {
  WarningFinder(outline, network, reporter).run();
}

}  // namespace dagweft::validator
