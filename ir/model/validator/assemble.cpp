// Builds the graph of an outline's parts, which runs every shape rule.

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/layer.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/validator/ensemble_loss.hpp>
#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/ir/model/validator/variables.hpp>
#include <dagweft/ir/ops/window.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft::validator {
namespace {

/// For a named dimension that no data has fixed yet. It can be halved six times.
constexpr int64_t stand_in_size = 64;

/// What all of a network's layers have in common.
struct Assembly {
  Outline& outline;
  Network& network;
  const BuildOptions& options;
  Variables variables;
  Expr step;

  Dim formula_dim(std::string_view text) const {
    SymInt formula;
    try {
      formula = parse_formula(text, [&](std::string_view name) { named_dim(name); });
    } catch (const Error& error) {
      throw OpError(fmt::format("cannot work out `{}`: {}", text, error.diagnostics()[0].message));
    }
    const std::optional<int64_t> size = formula.at(network.sizes);
    if (!size)
      throw OpError(fmt::format("cannot work out `{}`: it overflows or divides by zero", text));
    if (!std::in_range<int32_t>(*size)) throw OpError(fmt::format("finds `{}` too large", text));
    return {*size, std::move(formula)};
  }

  Dim named_dim(std::string_view name) const {
    if (const auto found = network.sizes.find(name); found != network.sizes.end()) {
      return {found->second, found->first};
    }
    std::vector<std::string_view> names;
    names.reserve(network.sizes.size());
    for (const auto& [known, size] : network.sizes) names.push_back(known);
    throw OpError(fmt::format("names the dimension `{}`, which no input has", name),
                  suggest(name, names), "shape");
  }
};

class LayerUse final : public Layer {
 public:
  LayerUse(Assembly& assembly, size_t part, Exprs operands)
      : Layer(assembly.network.graph, std::move(operands), assembly.outline.parts[part].attributes),
        assembly_(assembly),
        part_(part) {}

  Expr parameter(std::string_view name, const Shape& shape, Object init) override {
    return assembly_.variables.parameter(part_, name, shape, std::move(init));
  }
  Expr buffer(std::string_view name, const TensorType& type, double initial) override {
    return assembly_.variables.buffer(part_, name, type,
                                      Object{{"type", "constant"}, {"value", initial}});
  }
  void update_buffer(std::string_view name, Expr value) override {
    assembly_.variables.update(part_, name, value);
  }

  bool training() const override {
    return assembly_.options.mode == Mode::training && !assembly_.outline.parts[part_].eval;
  }
  bool frozen() const override {
    return assembly_.outline.parts[part_].frozen ||
           is_frozen_by(assembly_.network.train, assembly_.outline.path(part_) + ".");
  }
  Expr step() override {
    if (!assembly_.step)
      assembly_.step = dagweft::input(graph, step_input, {.dtype = DType::int32});
    return assembly_.step;
  }
  int64_t random_key() const override {
    const Json& seed = assembly_.network.train["seed"];
    return static_cast<int64_t>(
        derive_key(seed.is_integer() ? seed.integer() : 0, assembly_.outline.path(part_)));
  }
  Dim named_dim(std::string_view name) const override { return assembly_.formula_dim(name); }
  const std::vector<std::string>* class_names(Expr target) const override {
    static const std::vector<std::string> unnamed;
    const std::string input = input_behind(graph, target.value);
    if (input.empty()) return &unnamed;
    const auto found = assembly_.options.classes.find(input);
    return found == assembly_.options.classes.end() ? nullptr : &found->second;
  }

 private:
  Assembly& assembly_;
  size_t part_;
};

/// The memory of the node's values, or of the positions or taps that a backend will list for it.
size_t table_bytes(const Graph& graph, const Node& node) {
  if (node.is(OpId::positions)) return graph.type(node.outputs[0]).elements() * sizeof(int32_t);
  return node.data ? node.data->bytes().size() : count_taps(graph, node) * sizeof(Tap);
}

class Assembler {
 public:
  Assembler(Outline& outline, const BuildOptions& options, Network& network, Reporter& reporter)
      : outline_(outline),
        options_(options),
        graph_(network.graph),
        reporter_(reporter),
        assembly_{outline, network, options, Variables(outline, network, reporter)} {}

  void run() {
    for (const LayerInstance& part : outline_.parts) {
      if (part.kind == LayerInstance::Kind::input) size_dimensions(part.attributes["shape"]);
    }
    for (size_t part = 0; part < outline_.parts.size(); ++part) {
      close_holders_within(outline_.parts[part].parent);
      foresee_copies();
      publish_inputs(part);
      const LayerInstance::Kind kind = outline_.parts[part].kind;
      if (kind == LayerInstance::Kind::block || kind == LayerInstance::Kind::repeat) {
        open_.push_back({part, operations()});
      } else if (!outline_.steps[part].faulty) {
        build(part);
      }
    }
    close_holders_within(std::nullopt);

    graph_.after.clear();
    reporter_.within.reset();
    add_outputs();
    add_losses();
    assembly_.variables.finish();
    graph_.provenance = {};
    graph_.constraints.origin = nullptr;
  }

 private:
  /// A block or a repeat that is being built.
  struct Holder {
    size_t part;
    size_t operations_before;
    size_t parts_begun = 0;
  };

  size_t operations() const {
    return graph_.nodes().size() + waits_ + table_bytes_ / table_bytes_per_node;
  }

  void require_room(size_t count, const LayerInstance& part) {
    if (count <= max_graph_nodes) return;
    reporter_.abandon(
        fmt::format(
            "the model expands past the limit of {} operations, or as much in tables of places",
            max_graph_nodes),
        part.origin->span);
  }

  /// Refuses a repeat after its first copy, if the rest would pass the limit.
  void foresee_copies() {
    if (open_.empty() || open_.back().parts_begun++ != 1) return;
    const LayerInstance& repeat = outline_.parts[open_.back().part];
    if (repeat.kind != LayerInstance::Kind::repeat) return;
    const size_t before = open_.back().operations_before;
    require_room(before + (operations() - before) * repeat.attributes["repeat"].integer(), repeat);
  }

  void close_holders_within(std::optional<size_t> holder) {
    for (; !open_.empty() && open_.back().part != holder; open_.pop_back())
      close(open_.back().part);
  }

  void size_dimensions(const Json& shape) {
    Network& network = assembly_.network;
    for (const Json& dim : items_of(shape)) {
      if (!dim.is_text()) continue;
      int64_t size = stand_in_size;
      const Json& batch_size = network.train["batch_size"];
      if (dim.text() == batch_name && batch_size.is_integer()) size = batch_size.integer();
      const auto given = options_.sizes.find(dim.text());
      network.sizes[dim.text()] = given == options_.sizes.end() ? size : given->second;
    }
  }

  void publish_inputs(size_t index) {
    const std::vector<Argument>& operands = outline_.steps[index].operands;
    for (size_t place = 0; place < operands.size(); ++place) {
      if (operands[place].link) outline_.parts[index].inputs.push_back(*operands[place].link);
      if (operands[place].number) outline_.parts[index].numbers[place] = *operands[place].number;
    }
  }

  /// Gives a block or a repeat its outputs, once all that it holds is built.
  void close(size_t index) {
    const LayerDetails& step = outline_.steps[index];
    reporter_.within = index;
    if (step.faulty) return;
    if (step.last_copy) outline_.parts[index].outputs = outline_.parts[*step.last_copy].outputs;
    if (step.last_copy) return;
    for (const Expr result : values_of(step.results).value_or(Exprs())) {
      outline_.parts[index].outputs.push_back(result.value);
    }
  }

  /// Nothing if any is at or downstream of a fault.
  std::optional<Exprs> values_of(const std::vector<Argument>& operands) {
    Exprs values(operands.size());
    DType widest = DType::boolean;
    for (size_t index = 0; index < operands.size(); ++index) {
      if (operands[index].number) continue;
      values[index] = linked_value(operands[index]);
      if (!values[index]) return std::nullopt;
      widest = std::max(widest, values[index].dtype());
    }
    // As in PyTorch, a whole number leaves a tensor of integers one.
    for (size_t index = 0; index < operands.size(); ++index) {
      const Argument& operand = operands[index];
      if (!operand.number) continue;
      const bool is_int32 =
          operand.is_integer && widest == DType::int32 && std::abs(*operand.number) <= INT32_MAX;
      values[index] =
          full(graph_, {.dtype = is_int32 ? DType::int32 : DType::float32}, *operand.number);
    }
    return values;
  }

  Expr linked_value(const Argument& operand) {
    if (!operand.link) return {};
    const LayerInstance& source = outline_.parts[operand.link->part];
    if (operand.link->output < source.outputs.size()) {
      return {&graph_, source.outputs[operand.link->output]};
    }
    if (source.outputs.empty()) return {};
    reporter_.error(
        fmt::format("`{}` has no output {}", source.origin->op, operand.link->output),
        operand.chosen_at->span,
        fmt::format("it has {}, counted from 0", counted(source.outputs.size(), "output")));
    return {};
  }

  void build(size_t index) {
    LayerInstance& part = outline_.parts[index];
    reporter_.within = part.parent;
    graph_.provenance = {part.origin};
    graph_.constraints.origin = part.origin;
    graph_.constraints.unmet.clear();
    graph_.after = control_dependencies(index);
    const std::optional<Exprs> inputs = values_of(outline_.steps[index].operands);
    if (!inputs) return;
    require_room(operations(), part);
    try {
      const auto first_new = static_cast<uint32_t>(graph_.value_count());
      const size_t nodes_before = graph_.nodes().size();
      const Exprs outputs =
          part.kind == LayerInstance::Kind::op ? apply(index, *inputs) : Exprs{declare(index)};
      for (Value made{first_new}; made.id < graph_.value_count(); ++made.id) {
        require_within_limits(graph_.type(made), graph_.constraints);
      }
      for (size_t made = nodes_before;
           part.kind == LayerInstance::Kind::op && made < graph_.nodes().size(); ++made) {
        table_bytes_ += table_bytes(graph_, graph_.nodes()[made]);
      }
      for (const Expr output : outputs) part.outputs.push_back(output.value);
      if (options_.fed.contains(part.origin->path)) {
        part.outputs[0] = input(graph_, fed_input(part.origin->path), outputs[0].type()).value;
      }
    } catch (const OpError& error) {
      Types types;
      for (const Expr value : *inputs) types.push_back(value.type());
      reporter_.add(explain(error, index, types, outline_, assembly_.network));
      std::ranges::copy(graph_.constraints.unmet, std::back_inserter(assembly_.network.unmet));
    } catch (const Error& error) {
      reporter_.add(error.diagnostics());
    }
  }

  /// Its own, and those of the blocks and repeats around it.
  std::vector<Value> control_dependencies(size_t index) {
    std::vector<Value> values;
    for (std::optional part = index; part; part = outline_.parts[*part].parent) {
      for (const size_t earlier : outline_.parts[*part].after) {
        const std::vector<Value>& outputs = outline_.parts[earlier].outputs;
        waits_ += outputs.size();
        require_room(operations(), outline_.parts[*part]);
        values.insert(values.end(), outputs.begin(), outputs.end());
      }
    }
    return values;
  }

  Exprs apply(size_t index, const Exprs& inputs) {
    const OpDef& op = *outline_.steps[index].op;
    if (!op.expand) return emit_all(graph_, op.id, inputs, outline_.parts[index].attributes);
    LayerUse layer(assembly_, index, inputs);
    const Expr members =
        op.traits.loss != LossKind::none && layer.training() ? members_read_by(index) : Expr{};
    return members ? mean_loss_of_members(op, layer, members) : op.expand(layer);
  }

  /// The operand of the `ensemble_mean` that is the part's first input; empty if it is none.
  Expr members_read_by(size_t index) {
    const auto& link = outline_.steps[index].operands[0].link;
    if (!link || !outline_.parts[link->part].origin->is(OpId::ensemble_mean)) return {};
    return linked_value(outline_.steps[link->part].operands[0]);
  }

  Expr declare(size_t index) {
    const LayerInstance& part = outline_.parts[index];
    const Object& settings = part.attributes;
    TensorType type;
    for (const Json& dim : settings["shape"].list()) {
      type.shape.push_back(dim.is_text() ? assembly_.named_dim(dim.text()) : Dim(dim.integer()));
    }
    if (part.kind == LayerInstance::Kind::parameter) {
      return assembly_.variables.parameter(index, "", type.shape, settings["init"]);
    }
    type.dtype = parse_dtype(settings["dtype"].text());
    if (part.kind == LayerInstance::Kind::input) {
      const auto given = options_.input_types.find(part.origin->path);
      return input(graph_, part.origin->path,
                   given == options_.input_types.end() ? type : given->second);
    }
    if (const auto& data = outline_.steps[index].data) {
      return {&graph_, graph_.append({.op = &graph_op(OpId::constant), .data = data}).outputs[0]};
    }
    if (settings["value"].is_number()) return full(graph_, type, settings["value"].number());
    return assembly_.variables.buffer(index, "", type, {});
  }

  void add_outputs() {
    std::set<std::string_view> listed;
    for (const auto& [name, operand] : outline_.outputs) {
      const std::optional<Exprs> value = values_of({operand});
      if (!value) continue;
      if (listed.insert(name).second) {
        graph_.outputs.push_back({name, (*value)[0].value});
      } else {
        reporter_.error(fmt::format("`{}` is listed twice", name), operand.written->span);
      }
    }
  }

  void add_losses() {
    Network& network = assembly_.network;
    std::vector<Output> losses;
    for (const auto& [name, operand] : outline_.losses) {
      if (const Expr loss = scalar_loss(name, operand)) losses.push_back({name, loss.value});
    }
    if (losses.empty() || losses.size() < outline_.losses.size()) return;
    network.loss = losses[0];
    if (network.train["losses"].is_null()) return;
    Expr total{&graph_, losses[0].value};
    for (const Output& loss : std::span(losses).subspan(1))
      total = total + Expr{&graph_, loss.value};
    network.loss = {"losses", total.value};
    network.losses = std::move(losses);
  }

  /// Empty at a fault.
  Expr scalar_loss(const std::string& name, const Argument& operand) {
    const std::optional<Exprs> values = values_of({operand});
    if (!values) return {};
    const Expr loss = (*values)[0];
    const bool is_single = std::ranges::all_of(loss.shape(), &Dim::is_one);
    if (is_single && loss.dtype() == DType::float32) {
      graph_.provenance = graph_.producer(loss.value).provenance;
      return reshape(loss, {});
    }
    reporter_.error(
        fmt::format("the loss must be one float32 number, but `{}` is {}", name,
                    to_string(loss.type())),
        operand.written->span,
        is_single ? "" : "name a loss node, such as an `mse_loss`, or reduce this one with `mean`");
    return {};
  }

  Outline& outline_;
  const BuildOptions& options_;
  Graph& graph_;
  Reporter& reporter_;
  Assembly assembly_;
  std::vector<Holder> open_;
  size_t waits_ = 0;
  size_t table_bytes_ = 0;
};

}  // namespace

void assemble(Outline& outline, const BuildOptions& options, Network& network, Reporter& reporter) {
  Assembler(outline, options, network, reporter).run();
}

}  // namespace dagweft::validator
