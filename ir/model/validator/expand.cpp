// Flattens a model's blocks and repeats into one list of parts.

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/validator/declarations.hpp>
#include <dagweft/ir/model/validator/frame.hpp>
#include <dagweft/ir/model/validator/node_reader.hpp>

namespace dagweft::validator {
namespace {

size_t weight_of_values(const Object& object) {
  size_t values = 0;
  for (const Member& member : object) values += weight_of(member.value);
  return values;
}

/// Against the limit, a part counts as several nodes if it takes the memory or the time of several.
size_t size_of(const LayerInstance& part, const LayerDetails& step) {
  size_t values = part.origin->path.size() / 64 + weight_of_values(part.attributes);
  const bool was_read_before = step.data.use_count() > 1;
  if (!was_read_before) values += weight_of(*step.written);
  return 1 + values / values_per_node;
}

class Expander {
 public:
  Expander(Outline& outline, Reporter& reporter, bool with_backward)
      : outline_(outline), reporter_(reporter), reader_(reporter), with_backward_(with_backward) {}

  void expand_model(const Scope& model, Vars& vars, const Object& train) {
    outline_.parts.reserve(least_size(model, 0) + model.input_count);
    Frame frame(model, vars, outline_, reporter_);
    expand_body(frame);

    std::set<size_t> losses;
    const auto add_loss = [&](const Json& loss) {
      if (!loss.is_text()) return;
      const Reference reference = model.resolve(loss, reporter_);
      outline_.losses.emplace_back(loss.text(), frame.operand(reference));
      if (reference.kind == Reference::Kind::entry) losses.insert(reference.entry);
    };
    add_loss(train["loss"]);
    for (const Member& entry : members_of(train["losses"])) add_loss(entry.value["loss"]);

    std::vector<Reference> outputs = model.outputs;
    const auto defaults_to_loss = [&](const Reference& output) {
      return !output.written && losses.contains(output.entry) && output.entry > 0 &&
             model.entries[output.entry - 1].kind == LayerInstance::Kind::op;
    };
    while (!outputs.empty() && defaults_to_loss(outputs[0])) --outputs[0].entry;
    for (const Reference& output : outputs) {
      outline_.outputs.emplace_back(frame.name_of(output), frame.operand(output));
    }
  }

 private:
  /// How many nodes a scope has at the least, known without expanding it. Refuses too many.
  size_t least_size(const Scope& scope, size_t depth) {
    const auto [known, is_new] = least_sizes_.emplace(&scope, 0);
    if (!is_new || depth > max_block_depth) return known->second;
    size_t total = 0;
    for (const Entry& entry : scope.entries) {
      if (!(*entry.written)["if"].is_null()) continue;
      const Json& op = (*entry.written)["op"];
      const Json& repeat = (*entry.written)["repeat"];
      const Scope* block = op.is_text() ? scope.find_block(op.text()) : nullptr;
      const size_t copies = repeat.is_integer() ? std::max<int64_t>(repeat.integer(), 1) : 1;
      total += std::min(copies, max_nodes + 1) * (1 + (block ? least_size(*block, depth + 1) : 0));
      require_room(total, repeat.is_null() ? entry.name_span : repeat.span);
    }
    return known->second = total - std::min(total, scope.input_count);
  }

  void require_room(size_t node_count, const Span& span) {
    if (node_count <= max_nodes) return;
    reporter_.abandon(fmt::format("the model expands past the limit of {} nodes", max_nodes), span);
  }

  void count(size_t nodes, const Span& span) {
    size_ += nodes * copies_;
    require_room(size_, span);
  }

  void expand_body(Frame& frame) {
    for (const size_t index : frame.scope.order) {
      const Entry& entry = frame.scope.entries[index];
      reporter_.within = frame.holder;
      if (entry.kind == LayerInstance::Kind::op) {
        frame.parts[index] = add_node(frame, index);
      } else if (entry.kind != LayerInstance::Kind::input || !frame.scope.outer) {
        frame.parts[index] = add_declaration(frame, entry);
      }
    }
    record_cycles(frame);
    for (const auto& [name, block] : frame.scope.blocks) {
      if (!block->faulty && !expanded_.contains(block.get())) check_unused(*block, frame);
    }
    reporter_.within = frame.holder;
  }

  /// The outermost marked node or block is recomputed as one, but each copy of a repeat by itself.
  void join_segment(LayerInstance& part) const {
    Origin origin = *part.origin;
    if (part.parent) origin.segment = outline_.parts[*part.parent].origin->segment;
    if (origin.segment.empty() && part.kind != LayerInstance::Kind::repeat)
      origin.segment = origin.path;
    part.origin = std::make_shared<const Origin>(std::move(origin));
  }

  void record_cycles(const Frame& frame) {
    for (const size_t index : frame.scope.order) {
      const Entry& entry = frame.scope.entries[index];
      for (const auto* references : {&entry.inputs, &entry.after}) {
        for (const Reference& reference : *references) {
          if (!reference.closes_cycle || !frame.parts[index] || !frame.parts[reference.entry])
            continue;
          outline_.parts[*frame.parts[index]].loops_from.push_back(*frame.parts[reference.entry]);
        }
      }
    }
  }

  size_t add_part(LayerInstance part, LayerDetails step, const Span& name_span) {
    const size_t index = outline_.parts.size();
    count(size_of(part, step), name_span);
    if (part.parent) {
      const LayerInstance& holder = outline_.parts[*part.parent];
      part.frozen |= holder.frozen;
      part.eval |= holder.eval;
      part.recompute |= holder.recompute;
    }
    if (part.recompute) join_segment(part);
    const size_t first = outline_.by_path.insert(part.origin->path, index);
    const bool is_new = first == index;
    if (!is_new && !step.faulty && !outline_.steps[first].faulty) {
      reporter_.add(
          Diagnostic{.message = fmt::format("two things have the path `{}`", part.origin->path),
                     .span = name_span,
                     .labels = {{outline_.parts[first].origin->span, "the other one"}}});
    }
    step.faulty |= !is_new;
    outline_.parts.push_back(std::move(part));
    outline_.steps.push_back(std::move(step));
    return index;
  }

  size_t add_declaration(Frame& frame, const Entry& entry) {
    // Every use of a block gets the same values, unless they depend on its vars.
    const auto known = declarations_.find(&entry);
    Declaration declared = known == declarations_.end()
                               ? read_declaration(entry, frame.vars, reporter_)
                               : known->second;
    if (known == declarations_.end() && !mentions_vars(*entry.written)) {
      declarations_[&entry] = declared;
    }
    const std::string kind(to_string(entry.kind));
    const bool frozen = declared.settings["trainable"] == Json(false);
    return add_part(
        {.kind = entry.kind,
         .origin = std::make_shared<const Origin>(frame.prefix + entry.name, kind, entry.name_span),
         .parent = frame.holder,
         .attributes = std::move(declared.settings),
         .frozen = frozen},
        {.written = entry.written, .data = std::move(declared.data), .faulty = declared.faulty},
        entry.name_span);
  }

  /// A node that is left out has no part, and stands for its first input.
  std::nullopt_t leave_out(Frame& frame, size_t index) {
    const Entry& entry = frame.scope.entries[index];
    count(1, entry.name_span);
    if (entry.inputs.empty()) {
      reporter_.error("this node is left out, but has no input to stand for", entry.name_span);
    }
    frame.left_out[index] = entry.inputs.empty() ? Argument() : frame.operand(entry.inputs[0]);
    return std::nullopt;
  }

  Argument required_operand(Frame& frame, const Reference& reference, const Span& fallback) {
    if (!frame.is_absent(reference)) return frame.operand(reference);
    reporter_.error(fmt::format("`{}` is needed here, but comes from an input that was left out",
                                frame.name_of(reference)),
                    reference.written ? reference.written->span : fallback);
    return {};
  }

  std::optional<size_t> add_node(Frame& frame, size_t index) {
    const Entry& entry = frame.scope.entries[index];
    if (reader_.is_switched_off(entry, frame.scope, frame.vars)) return leave_out(frame, index);
    std::span<const Reference> inputs = entry.inputs;
    const bool lacks_first = !inputs.empty() && frame.is_absent(inputs[0]);
    while (!lacks_first && !inputs.empty() && frame.is_absent(inputs.back()))
      inputs = inputs.first(inputs.size() - 1);
    const CheckedNode node = reader_.read(entry, inputs.size(), frame.scope, frame.vars);
    if (takes_no_inputs(node)) inputs = {};
    if (lacks_first && !inputs.empty()) return leave_out(frame, index);

    Origin origin{.path = frame.prefix + entry.name,
                  .op = node.op_name,
                  .span = entry.written->span,
                  .def = node.op};
    LayerInstance part{.origin = std::make_shared<const Origin>(std::move(origin)),
                       .parent = frame.holder,
                       .attributes = node.attributes,
                       .frozen = node.keys["trainable"] == Json(false),
                       .eval = node.keys["eval"] == Json(true),
                       .debug = node.keys["debug"] == Json(true),
                       .recompute = node.keys["recompute"] == Json(true)};
    LayerDetails step{
        .written = entry.written, .op = node.op, .block = node.block, .faulty = node.faulty};
    if (node.keys["share"].is_text()) step.share = &(*entry.written)["share"];
    for (const Reference& input : inputs)
      step.operands.push_back(required_operand(frame, input, entry.name_span));
    for (const Reference& earlier : entry.after) {
      step.faulty |= earlier.kind == Reference::Kind::faulty;
      if (const std::optional<size_t> source = frame.part_of(earlier))
        part.after.push_back(*source);
    }
    if (node.keys["repeat"].is_null()) return add_use(frame, entry, node, part, std::move(step));
    return add_repeat(frame, entry, node, part, std::move(step));
  }

  /// Each copy's outputs take the place of the next one's leading inputs.
  size_t add_repeat(Frame& frame, const Entry& entry, const CheckedNode& node, LayerInstance part,
                    LayerDetails step) {
    const Origin origin = *part.origin;
    const Json& times = node.keys["repeat"];
    LayerInstance whole = part;
    whole.kind = LayerInstance::Kind::repeat;
    whole.attributes.set("repeat", times);
    const size_t repeat = add_part(std::move(whole), step, entry.name_span);
    part.parent = repeat;
    part.after.clear();
    step.share = nullptr;

    const size_t faults_before = reporter_.fault_count();
    const size_t outer_copies = copies_;
    if (!checking_unused_) copies_ *= std::min<size_t>(times.integer(), max_nodes + 1);
    require_room(size_ + copies_, times.span);
    const Json& first = node.keys["repeat_from"];
    for (int64_t number = 0; number < times.integer(); ++number, copies_ = 0) {
      part.origin = std::make_shared<const Origin>(
          fmt::format("{}.{}", origin.path, number + (first.is_null() ? 0 : first.integer())),
          origin.op, origin.span, "", origin.def);
      const size_t copy = add_use(frame, entry, node, part, step);
      outline_.steps[repeat].last_copy = copy;
      outline_.steps[repeat].faulty |= reporter_.fault_count() > faults_before;
      if (outline_.steps[repeat].faulty || checking_unused_) break;

      std::vector<Argument> results = outline_.steps[copy].results;
      if (node.op) results = {{.link = LayerInstance::Link{copy, 0}}};
      for (size_t index = 0; index < std::min(results.size(), step.operands.size()); ++index) {
        step.operands[index] = results[index];
        step.operands[index].written = nullptr;
      }
    }
    copies_ = outer_copies;
    return repeat;
  }

  size_t add_use(Frame& frame, const Entry& entry, const CheckedNode& node, LayerInstance part,
                 LayerDetails step) {
    part.kind = node.block ? LayerInstance::Kind::block : LayerInstance::Kind::op;
    const size_t index = add_part(std::move(part), std::move(step), entry.name_span);
    for (const Member& init : members_of(node.keys["init"])) {
      outline_.initializers.emplace(outline_.path(index) + "." + init.key,
                                    InitRequest{index, init});
    }
    if (!node.block) return index;
    LayerDetails& use = outline_.steps[index];
    const bool is_needless = checking_unused_ && expanded_.contains(node.block);
    if (is_needless || !may_enter(*node.block, (*entry.written)["op"].span)) {
      use.faulty = true;
      return index;
    }

    reporter_.within = index;
    Vars vars = vars_of_use(*node.block, node.attributes, frame, use.faulty);
    outline_.parts[index].attributes = vars.values();
    const size_t held_values = weight_of(node.block->section("vars")) + node.block->outputs.size();
    count(held_values / values_per_node, entry.name_span);
    Frame inner(*node.block, vars, frame, index);
    if (!use.faulty) inner.inputs = use.operands;
    for (size_t input = 0; !use.faulty && input < node.block->input_count; ++input) {
      if (input >= use.operands.size() || use.operands[input].is_absent)
        inner.left_out[input] = {.is_absent = true};
    }
    enter(inner);
    for (const Reference& output : node.block->outputs)
      use.results.push_back(required_operand(inner, output, entry.name_span));
    if (node.block->backward && with_backward_ && !use.faulty) add_backward(inner, use);
    reporter_.within = frame.holder;
    return index;
  }

  /// A part that the validator adds to a use of a block, for its `backward`.
  size_t add_gradient_part(const Frame& block, std::string_view name, const OpDef& layer,
                           std::vector<Argument> operands, Object attributes = {}) {
    const Entry& entry = *block.scope.backward;
    Origin origin{.path = fmt::format("{}:{}", outline_.path(*block.holder), name),
                  .op = entry.name,
                  .span = entry.name_span,
                  .def = &layer};
    return add_part({.origin = std::make_shared<const Origin>(std::move(origin)),
                     .parent = block.holder,
                     .attributes = std::move(attributes)},
                    {.written = entry.written, .op = &layer, .operands = std::move(operands)},
                    entry.name_span);
  }

  /// The gradients that a block's `backward` gives its inputs, from the first of `operands`.
  std::vector<Argument> use_backward(Frame& block, std::vector<Argument> operands) {
    const Entry& entry = *block.scope.backward;
    const Json& op = (*entry.written)["op"];
    const Scope* named = op.is_text() ? block.scope.find_block(op.text()) : nullptr;
    const size_t wanted = named ? named->input_count : 1;
    if (wanted > operands.size()) {
      reporter_.error(
          fmt::format("`{}` takes {} inputs, but as this `backward` it can have only {}", op.text(),
                      wanted, operands.size()),
          entry.name_span, "they are the gradients of the outputs, the inputs, and the outputs");
      return {};
    }
    operands.resize(wanted);
    const CheckedNode node = reader_.read(entry, wanted, block.scope, block.vars);
    if (node.faulty) return {};
    Origin origin{.path = block.prefix + entry.name,
                  .op = node.op_name,
                  .span = entry.name_span,
                  .def = node.op};
    entered_.push_back(&block.scope);
    const size_t index = add_use(
        block, entry, node,
        {.origin = std::make_shared<const Origin>(std::move(origin)),
         .parent = block.holder,
         .attributes = node.attributes},
        {.written = entry.written, .op = node.op, .block = node.block, .operands = operands});
    entered_.pop_back();
    if (node.op) return {{.link = LayerInstance::Link{index, 0}}};
    const std::vector<Argument>& gradients = outline_.steps[index].results;
    if (gradients.size() <= block.scope.input_count) return gradients;
    reporter_.error(fmt::format("`backward` gives {} gradients, but the block has {}",
                                gradients.size(), counted(block.scope.input_count, "input")),
                    entry.name_span);
    return {};
  }

  /// Leads the block's results through a part whose gradient is the block's `backward`.
  void add_backward(Frame& block, LayerDetails& use) {
    const size_t outputs = use.results.size();
    std::vector<Argument> offered;
    for (size_t index = 0; index < outputs; ++index) {
      const size_t part = add_gradient_part(block, fmt::format("gradient{}", index),
                                            incoming_gradient_layer(), {use.results[index]});
      offered.push_back({.link = LayerInstance::Link{part, 0}});
    }
    std::vector<Argument> operands = use.results;
    operands.insert(operands.end(), offered.begin(), offered.end());
    offered.insert(offered.end(), use.operands.begin(), use.operands.end());
    offered.resize(outputs + block.scope.input_count, {.is_absent = true});
    offered.insert(offered.end(), use.results.begin(), use.results.end());

    const std::vector<Argument> gradients = use_backward(block, std::move(offered));
    for (size_t index = 0; index < std::min(gradients.size(), use.operands.size()); ++index) {
      if (!use.operands[index].is_absent)
        operands.insert(operands.end(), {use.operands[index], gradients[index]});
    }
    const size_t whole = add_gradient_part(block, "outputs", custom_gradient_layer(),
                                           std::move(operands), {{"outputs", outputs}});
    for (size_t index = 0; index < outputs; ++index)
      use.results[index] = {.link = LayerInstance::Link{whole, index}};
  }

  /// Where a use is at fault or lacking, vars without a default get values that draw no errors.
  Vars vars_of_use(const Scope& block, Object given, Frame& frame, bool is_lacking) {
    const Object& defaults = members_of(block.section("vars"));
    for (const Member& var : defaults) {
      if (!is_lacking || !var.value.is_null() || given.find(var.key)) continue;
      given.set(var.key, "").span = var.key_span;
      reporter_.hide(var.key_span);
    }
    return {defaults, given, &frame.around(block).vars, reporter_};
  }

  bool may_enter(const Scope& block, const Span& use) {
    if (entered_.size() >= max_block_depth) {
      reporter_.abandon(fmt::format("blocks nest past the limit of {} levels", max_block_depth),
                        use);
    }
    std::vector<std::string_view> cycle;
    for (const Scope* scope : std::span(std::ranges::find(entered_, &block), entered_.end())) {
      cycle.push_back(scope->name);
    }
    if (cycle.empty()) return true;
    reporter_.error(fmt::format("block `{0}` uses itself: `{1}` -> `{0}`", block.name,
                                fmt::join(cycle, "` -> `")),
                    use,
                    find_op(block.name) ? "it hides the op of that name; rename the block" : "");
    return false;
  }

  void enter(Frame& frame) {
    expanded_.insert(&frame.scope);
    entered_.push_back(&frame.scope);
    expand_body(frame);
    entered_.pop_back();
  }

  /// Finds the faults that need no shapes, by expanding the block into an outline that is dropped.
  void check_unused(const Scope& block, Frame& frame) {
    Outline kept = std::exchange(outline_, {});
    const bool was_checking = std::exchange(checking_unused_, true);
    const size_t outer_copies = std::exchange(copies_, 1);
    reporter_.within.reset();
    Vars vars = vars_of_use(block, {}, frame, true);
    Frame inner(block, vars, frame, std::nullopt);
    enter(inner);
    for (const Reference& output : block.outputs) inner.operand(output);
    copies_ = outer_copies;
    checking_unused_ = was_checking;
    outline_ = std::move(kept);
  }

  Outline& outline_;
  Reporter& reporter_;
  NodeReader reader_;
  bool with_backward_;
  std::map<const Scope*, size_t> least_sizes_;
  std::map<const Entry*, Declaration> declarations_;
  std::set<const Scope*> expanded_;
  std::vector<const Scope*> entered_;
  size_t size_ = 0;  ///< In nodes.
  /// How often a part counts. A repeat's first copy counts for all, so too many are refused early.
  size_t copies_ = 1;
  bool checking_unused_ = false;
};

}  // namespace

void expand(const Scope& model, Vars& vars, const Object& train, bool with_backward,
            Outline& outline, Reporter& reporter) {
  Expander(outline, reporter, with_backward).expand_model(model, vars, train);
}

}  // namespace dagweft::validator
