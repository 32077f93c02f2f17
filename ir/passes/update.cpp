#include <dagweft/ir/passes/update.hpp>

#include <fnmatch.h>

#include <algorithm>
#include <limits>

#include <dagweft/ir/ops/optimizer.hpp>
#include <dagweft/ir/passes/optimizer_choice.hpp>
#include <dagweft/ir/passes/sparse_gradient.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

void stamp_update(Expr variable) {
  Graph& graph = *variable.graph;
  graph.provenance = {graph.producer(variable.value).provenance.origin, Phase::update};
}

Expr state_variable(Graph& graph, const std::string& name, const TensorType& type) {
  return emit_all(graph, prim::Variable{.name = name,
                                        .role = attr::Role::optimizer,
                                        .init = Object{{"type", "constant"}, {"value", 0}},
                                        .shape = type.shape,
                                        .dtype = type.dtype})[0];
}

Expr state_of(Expr variable, std::string_view suffix) {
  const std::string& name = variable.graph->producer(variable.value).name();
  return state_variable(*variable.graph, name + std::string(suffix), variable.type());
}

/// Several losses may train one weight, so each keeps its state under its own name.
std::string slot_name(std::string_view slot, const Object& train) {
  return (train["name"].is_text() ? ":" + train["name"].text() : "") + ":" + std::string(slot);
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

RunningSum weight_sum(Expr weight, const Object& train) {
  const Expr stored = state_variable(*weight.graph, slot_name("accumulated_weight", train), {});
  return {stored, stored + weight};
}

RunningSum gradient_sum(const Learned& learned, Expr weight, const Object& train) {
  stamp_update(learned.parameter);
  const Expr stored = state_of(learned.parameter, slot_name("accumulated", train));
  return {stored, learned.gradient * weight + stored};
}

/// The sum over batches of a sparse gradient: a table of sums, and a list of the rows in use.
class SparseSum {
 public:
  SparseSum(const Learned& learned, const Object& train) : gradient_(learned.gradient) {
    stamp_update(learned.parameter);
    sums_ = state_of(learned.parameter, slot_name("accumulated", train));
    // A batch may take in a last lone row.
    const int64_t slots = most_rows_named(gradient_, train["batch_size"].integer() + 1,
                                          train["accumulate"].integer());
    list_ = state_variable(graph(), learned.name() + slot_name("accumulated_rows", train),
                           {{slots}, DType::int32});
  }

  void keep(Expr weight) const {
    const SparseGradient own = coalesced(gradient_);
    assign(sums_, emit(OpId::put_rows, {sums_, own.rows, added(own, weight)}));
    assign(list_, coalesced(gradient_, list_ - one()).rows + one());
  }

  /// With this batch's gradient. It clears the sum.
  SparseGradient take(Expr weight) const {
    const SparseGradient all = coalesced(gradient_, list_ - one());
    const Expr total = added(all, weight);
    assign(sums_, emit(OpId::put_rows, {sums_, all.rows}));
    assign(list_, full(graph(), list_.type(), 0));
    return {all.rows, total};
  }

 private:
  Graph& graph() const { return *gradient_.graph; }
  Expr one() const { return full(graph(), {.dtype = DType::int32}, 1); }

  Expr added(const SparseGradient& part, Expr weight) const {
    return part.values * weight + emit(OpId::take_rows, {sums_, part.rows});
  }

  Expr gradient_;
  Expr sums_;
  Expr list_;  ///< Counts from 1, since state starts as zeros.
};

/// Sparse tables come last, so that no other update still reads one that has changed in place.
void coalesce_sparse_gradients(std::vector<Learned>& learned) {
  for (Learned& one : learned) {
    if (!is_sparse(one.gradient)) continue;
    stamp_update(one.parameter);
    const SparseGradient sparse = coalesced(one.gradient);
    one = {one.parameter, sparse.values, sparse.rows};
  }
  std::ranges::stable_partition(learned, [](const Learned& one) { return !one.rows; });
}

/// The pull grows with the loss, as in the square-root lasso, so that one strength suits both noisy
/// and exact data.
void add_lasso(Learned& one, Expr loss, double strength) {
  if (strength == 0) return;
  stamp_update(one.parameter);
  const Expr weights = one.rows ? emit(OpId::take_rows, {one.parameter, one.rows}) : one.parameter;
  const Expr pull = emit(OpId::abs, {reshape(loss, {})}) * strength;
  one.gradient = one.gradient + emit(OpId::sign, {weights}) * pull;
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

/// Runs the optimizer on the rows that a sparse gradient names. `changed` are the variables behind
/// its outputs.
Exprs optimize_table(const OpDef& optimizer, Exprs inputs, const Exprs& changed, Expr rows,
                     Object settings) {
  for (Expr& operand : inputs) {
    if (std::ranges::count(changed, operand.value, &Expr::value) == 0) continue;
    operand = emit(OpId::take_rows, {operand, rows});
  }
  Exprs results = optimize_rows(optimizer, inputs, std::move(settings));
  for (size_t index = 0; index < results.size(); ++index) {
    const bool is_unused = std::ranges::count(inputs, results[index].value, &Expr::value) > 0;
    results[index] =
        is_unused ? changed[index] : emit(OpId::put_rows, {changed[index], rows, results[index]});
  }
  return results;
}

void apply_optimizer(Graph& graph, const Learned& learned, Object settings, const Object& train) {
  stamp_update(learned.parameter);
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
    changed.push_back(inputs.emplace_back(state_of(learned.parameter, slot_name(slot, train))));
  }
  if (train["schedule"]["cycle_momentum"] == Json(true)) {
    inputs.push_back(input(graph, momentum_input, {}));
  }
  const Exprs results =
      learned.rows ? optimize_table(optimizer, inputs, changed, learned.rows, std::move(settings))
                   : emit_all(graph, optimizer.id, inputs, std::move(settings));
  for (size_t index = 0; index < results.size(); ++index) assign(changed[index], results[index]);
}

/// Running statistics are averaged along with the parameters that they describe. `left_out`
/// lists the weights that a later step on the same batch will average.
void average_weights(Graph& graph, const Json& left_out) {
  for (const Update& update : std::vector(graph.updates)) {
    const Expr variable{&graph, update.variable};
    const bool is_weight =
        attr::Variable(graph.producer(update.variable)).role() != attr::Role::optimizer;
    if (!is_weight || variable.dtype() != DType::float32) continue;
    if (any_matches(left_out, graph.producer(update.variable).name())) continue;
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
  Fields settings = {Field::text("type", "Another optimizer, which starts from its own defaults.")};
  for (const Field& optimizer : optimizer_field().members) {
    settings[0].choices.push_back(optimizer.name);
    for (Field setting : optimizer.members) {
      setting.fallback = {};
      const bool known = std::ranges::count(settings, setting.name, &Field::name) > 0;
      if (!known && setting.name != "adamw_lr") settings.push_back(std::move(setting));
    }
  }
  settings.push_back(Field::number("lasso",
                                   "Pulls weights that do little to 0: adds this, times the "
                                   "batch's loss, times a weight's sign to its gradient.")
                         .at_least(0));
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

bool accumulates(const Object& train) {
  return train["accumulate"].is_integer() && train["accumulate"].integer() > 1;
}

void add_to_accumulated_gradients(const std::vector<Learned>& learned, Expr weight,
                                  const Object& train) {
  weight_sum(weight, train).keep();
  for (const Learned& one : learned) {
    is_sparse(one.gradient) ? SparseSum(one, train).keep(weight)
                            : gradient_sum(one, weight, train).keep();
  }
}

void take_accumulated_gradients(std::vector<Learned>& learned, Expr weight, const Object& train) {
  const RunningSum weights = weight_sum(weight, train);
  weights.clear();
  const Expr tiny = scalar(*weight.graph, std::numeric_limits<float>::min());
  const Expr inverse = 1 / emit(OpId::maximum, {weights.total, tiny});
  for (Learned& one : learned) {
    if (is_sparse(one.gradient)) {
      const SparseGradient total = SparseSum(one, train).take(weight);
      one = {one.parameter, total.values * inverse, total.rows};
      continue;
    }
    const RunningSum gradients = gradient_sum(one, weight, train);
    gradients.clear();
    one.gradient = gradients.total * inverse;
  }
}

void add_updates(Graph& graph, std::vector<Learned> learned, const Object& train) {
  if (learned.empty()) return;
  const OptimizerChoice choice(graph, graph.outputs[0].value, train);
  coalesce_sparse_gradients(learned);
  for (Learned& one : learned)
    add_lasso(one, {&graph, graph.outputs[0].value}, choice.lasso_for(one.node()));
  if (train["clip_grad_value"].is_number()) clip_values(learned, train["clip_grad_value"].number());
  if (train["clip_grad_norm"].is_number()) clip_norm(learned, train["clip_grad_norm"].number());
  for (const Learned& one : learned) {
    apply_optimizer(graph, one, choice.settings_for(one.node()), train);
  }
  if (train["average_weights"].is_object()) average_weights(graph, train["trained_later"]);
}

}  // namespace dagweft
