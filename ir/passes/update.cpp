#include <dagweft/ir/passes/update.hpp>

#include <fnmatch.h>

#include <algorithm>
#include <limits>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

void stamp_update(Expr variable) {
  Graph& graph = *variable.graph;
  graph.provenance = {graph.producer(variable.value).provenance.origin, Phase::update};
}

Expr state_variable(Graph& graph, const std::string& name, const Shape& shape) {
  return emit_all(graph, prim::Variable{.name = name,
                                        .role = attr::Role::optimizer,
                                        .init = Object{{"type", "constant"}, {"value", 0}},
                                        .shape = shape})[0];
}

Expr state_of(Expr variable, std::string_view suffix) {
  const std::string& name = variable.graph->producer(variable.value).name();
  return state_variable(*variable.graph, name + std::string(suffix), variable.shape());
}

void assign(Expr variable, Expr value) {
  variable.graph->updates.push_back({variable.value, value.value});
}

/// A sum over batches, before and after this one.
struct RunningSum {
  Expr stored;
  Expr total;

  void keep() const { assign(stored, total); }
  void clear() const { assign(stored, full(*stored.graph, stored.type(), 0)); }
};

RunningSum weight_sum(Expr weight) {
  const Expr stored = state_variable(*weight.graph, ":accumulated_weight", {});
  return {stored, stored + weight};
}

RunningSum gradient_sum(const Learned& learned, Expr weight) {
  stamp_update(learned.parameter);
  const Expr stored = state_of(learned.parameter, ":accumulated");
  return {stored, learned.gradient * weight + stored};
}

/// Written with `where` so that a NaN stays one, and is found.
void clip_values(std::vector<Learned>& learned, double limit) {
  for (Learned& one : learned) {
    stamp_update(one.parameter);
    const Expr g = one.gradient;
    const Expr upper = where(compare(OpId::gt, g, limit), scalar(*g.graph, limit), g);
    one.gradient = where(compare(OpId::lt, g, -limit), scalar(*g.graph, -limit), upper);
  }
}

void clip_norm(std::vector<Learned>& learned, double limit) {
  Expr squares;
  for (const Learned& one : learned) {
    stamp_update(one.parameter);
    const Expr part = sum(one.gradient * one.gradient, axis_range(0, one.gradient.rank()));
    squares = squares ? squares + part : part;
  }
  const Expr ratio = limit / (emit(OpId::sqrt, {squares}) + 1e-6);
  const Expr scale = where(compare(OpId::lt, ratio, 1), ratio, 1);
  for (Learned& one : learned) {
    stamp_update(one.parameter);
    one.gradient = one.gradient * scale;
  }
}

void apply_optimizer(Graph& graph, const Learned& learned, const Object& train) {
  stamp_update(learned.parameter);
  Object settings = optimizer_settings(train, learned.name());
  const OpDef& optimizer = graph_op(parse_op_id(settings["type"].text()));

  // `cse` merges equal inputs later, so each update can declare its own.
  Expr rate = input(graph, learning_rate_input, {});
  const Json& base_rate = train["optimizer"]["lr"];
  if (settings["lr"] != base_rate) rate = rate * (settings["lr"].number() / base_rate.number());
  const Expr step =
      input(graph, accumulates(train) ? update_input : step_input, {.dtype = DType::int32});
  settings.erase("type");
  settings.erase("lr");

  Exprs inputs = {learned.parameter, learned.gradient, rate, step};
  Exprs changed = {learned.parameter};
  for (const std::string_view slot : std::span(optimizer.outputs).subspan(1)) {
    changed.push_back(inputs.emplace_back(state_of(learned.parameter, ":" + std::string(slot))));
  }
  if (train["schedule"]["cycle_momentum"] == Json(true)) {
    inputs.push_back(input(graph, momentum_input, {}));
  }
  const Exprs results = emit_all(graph, optimizer.id, inputs, std::move(settings));
  for (size_t index = 0; index < results.size(); ++index) assign(changed[index], results[index]);
}

/// Running statistics are averaged along with the parameters that they describe.
void average_weights(Graph& graph) {
  for (const Update& update : std::vector(graph.updates)) {
    const Expr variable{&graph, update.variable};
    const bool is_weight =
        attr::Variable(graph.producer(update.variable)).role() != attr::Role::optimizer;
    if (!is_weight || variable.dtype() != DType::float32) continue;
    stamp_update(variable);
    const Expr share = input(graph, average_share_input, {});
    const Expr average = state_of(variable, average_suffix);
    assign(average, average * (1 - share) + Expr{&graph, update.value} * share);
  }
}

}  // namespace

Field optimizer_field() {
  Fields types;
  for (const OpDef& op : all_ops()) {
    if (op.traits.optimizer) types.push_back(Field::object(op.name, op.doc, op.attributes));
  }
  return Field::typed("optimizer", "How gradients change the weights.", std::move(types));
}

Field parameter_groups_field() {
  Fields settings;
  for (const Field& optimizer : optimizer_field().members) {
    for (Field setting : optimizer.members) {
      setting.fallback = {};
      const bool known = std::ranges::count(settings, setting.name, &Field::name) > 0;
      if (!known) settings.push_back(std::move(setting));
    }
  }
  return Field::map("groups",
                    "Optimizer settings for some parameters, by a node's path or a pattern such as "
                    "`*.bias`. Where several match, the later wins.",
                    std::move(settings));
}

bool group_matches(const std::string& group, const std::string& parameter) {
  const auto fits = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), parameter.c_str(), 0) == 0;
  };
  return parameter == group || parameter.starts_with(group + ".") || fits(group) ||
         fits(group + ".*");
}

bool any_matches(const Json& patterns, const std::string& parameter) {
  return patterns.is_list() && std::ranges::any_of(patterns.list(), [&](const Json& pattern) {
           return group_matches(pattern.text(), parameter);
         });
}

Object optimizer_settings(const Object& train, const std::string& parameter) {
  Object settings = train["optimizer"].object();
  if (!train["groups"].is_object()) return settings;
  for (const Member& group : train["groups"].object()) {
    if (!group_matches(group.key, parameter)) continue;
    for (const Member& setting : group.value.object()) settings.set(setting.key, setting.value);
  }
  return settings;
}

bool accumulates(const Object& train) {
  return train["accumulate"].is_integer() && train["accumulate"].integer() > 1;
}

void add_to_accumulated_gradients(const std::vector<Learned>& learned, Expr weight) {
  weight_sum(weight).keep();
  for (const Learned& one : learned) gradient_sum(one, weight).keep();
}

void take_accumulated_gradients(std::vector<Learned>& learned, Expr weight) {
  const RunningSum weights = weight_sum(weight);
  weights.clear();
  const Expr tiny = scalar(*weight.graph, std::numeric_limits<float>::min());
  const Expr inverse = 1 / emit(OpId::maximum, {weights.total, tiny});
  for (Learned& one : learned) {
    const RunningSum gradients = gradient_sum(one, weight);
    gradients.clear();
    one.gradient = gradients.total * inverse;
  }
}

void add_updates(Graph& graph, std::vector<Learned> learned, const Object& train) {
  if (learned.empty()) return;
  if (train["clip_grad_value"].is_number()) clip_values(learned, train["clip_grad_value"].number());
  if (train["clip_grad_norm"].is_number()) clip_norm(learned, train["clip_grad_norm"].number());
  for (const Learned& one : learned) apply_optimizer(graph, one, train);
  if (train["average_weights"].is_object()) average_weights(graph);
}

}  // namespace dagweft
