#include <dagweft/api/mean_of_copies.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/model_builder.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/traits.hpp>
#include <dagweft/runtime/heads.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {
namespace {

using ItemSet = std::set<size_t>;

/// How a value is averaged over the copies.
struct Averaging {
  Task task = Task::regression;  ///< For that one, it is the plain mean.
  int64_t class_axis = -1;       ///< From the end.
  int64_t copy_axis = 1;  ///< Where the copies are stacked: after the batch, if there is one.

  std::string block_name() const {
    if (task == Task::regression) return copy_axis == 0 ? "mean_of_scalars" : "mean_of_folds";
    if (task == Task::binary) return "mean_of_chances";
    return class_axis == -1 ? "mean_of_probabilities"
                            : fmt::format("mean_of_probabilities{}", -class_axis);
  }

  Object block(const Json::List& copies) const {
    Json::List nodes = {
        Object{{"name", "all"}, {"op", "stack"}, {"inputs", copies}, {"dim", copy_axis}}};
    const auto add = [&](Object node) { nodes.emplace_back(std::move(node)); };
    if (task == Task::regression) add({{"op", "mean"}, {"dim", copy_axis}});
    if (task == Task::classification) {
      add({{"op", "log_softmax"}, {"dim", class_axis}});
      add({{"op", "logsumexp"}, {"dim", copy_axis}});
      add({{"op", "log_softmax"}, {"dim", class_axis}});
    }
    if (task == Task::binary) {
      for (const auto& [name, sign] : {std::pair("yes", -1), {"no", 1}}) {
        add({{"op", "mul"}, {"inputs", Json::List{"all", sign}}});
        add({{"op", "softplus"}});
        add({{"op", "neg"}});
        add({{"name", name}, {"op", "logsumexp"}, {"dim", copy_axis}});
      }
      add({{"op", "sub"}, {"inputs", Json::List{"yes", "no"}}});
    }
    return {{"inputs", copies}, {"nodes", nodes}};
  }
};

/// Cuts a model into what comes before its weights, the member that is copied, and the rest.
class MemberCut {
 public:
  MemberCut(const ModelBuilder& builder, const Network& network)
      : builder_(builder), network_(network) {
    ItemSet ends;
    for (const LayerInstance& part : network.parts) note_part(part, ends);
    const ItemSet learnt = downstream_of(ends);
    ItemSet predictions;
    for (const Head& head : find_heads(network)) note_prediction(head, predictions);
    const ItemSet derived = downstream_of(predictions);
    ends.merge(predictions);
    for (const Output& output : network.graph.outputs) {
      const std::optional<size_t> item = item_of(output.name);
      const bool is_loss = network.loss && output.value == network.loss->value;
      if (item && !is_loss && !derived.contains(*item) &&
          network.graph.type(output.value).dtype == DType::float32)
        ends.insert(*item);
    }
    std::ranges::set_intersection(upstream_of(ends), learnt, std::inserter(member_, member_.end()));
    std::ranges::set_difference(learnt, member_, std::inserter(after_, after_.end()));
  }

  bool is_in_member(size_t item) const { return member_.contains(item); }
  bool is_after_member(size_t item) const { return after_.contains(item); }

  std::optional<size_t> item_of(const Json& reference) const {
    const auto slot = reference.is_text() ? builder_.find(reference.text()) : std::nullopt;
    return slot ? std::optional(slot->item) : std::nullopt;
  }

  Json::List inputs_of(size_t item) const {
    const Json& op = builder_.item(item).written["op"];
    const bool is_op = op.is_text() && builder_.block_of(item).is_null() && find_op(op.text());
    return is_op && find_op(op.text())->inputs.empty() ? Json::List() : builder_.inputs_of(item);
  }

  Averaging averaging_of(const std::string& reference) const {
    const ModelBuilder::Slot slot = *builder_.find(reference);
    const auto values = values_.find(slot.item);
    if (values == values_.end() || slot.output >= values->second.size()) return {};
    const Value value = values->second[slot.output];
    if (const auto found = predicted_.find(value); found != predicted_.end()) return found->second;
    return {.copy_axis = std::min<int64_t>(network_.graph.type(value).rank(), 1)};
  }

 private:
  void note_part(const LayerInstance& part, ItemSet& weighted) {
    const LayerInstance* top = &part;
    while (top->parent) top = &network_.parts[*top->parent];
    const std::optional<size_t> item = item_of(top->origin->path);
    if (!item) return;
    if (top == &part) values_[*item] = part.outputs;
    if (part.kind != LayerInstance::Kind::constant && (!part.variables.empty() || part.shares))
      weighted.insert(*item);
  }

  /// It is averaged before any reshape where that can be, since an output may be taken there.
  void note_prediction(const Head& head, ItemSet& predictions) {
    const Graph& graph = network_.graph;
    const Shape& shape = graph.type(head.prediction).shape;
    const int64_t axis = head.class_axis - std::ssize(shape);
    for (const Value value : {before_reshaping(graph, head.prediction), head.prediction}) {
      const Shape& own = graph.type(value).shape;
      const auto holds_value = [&](const auto& item) {
        return std::ranges::count(item.second, value) > 0;
      };
      const auto found = std::ranges::find_if(values_, holds_value);
      const bool keeps_classes =
          head.task != Task::classification ||
          (std::ssize(own) >= -axis && std::equal(own.end() + axis, own.end(), shape.end() + axis));
      if (found == values_.end() || own.empty() || !keeps_classes) continue;
      predicted_[value] = {head.takes_probabilities ? Task::regression : head.task, axis};
      predictions.insert(found->first);
      return;
    }
  }

  ItemSet downstream_of(ItemSet items) const {
    const auto is_among = [&](const Json& input) {
      const std::optional<size_t> item = item_of(input);
      return item && items.contains(*item);
    };
    for (const size_t node : topological_order(builder_)) {
      if (std::ranges::any_of(inputs_of(node), is_among)) items.insert(node);
    }
    return items;
  }

  ItemSet upstream_of(ItemSet items) const {
    for (std::vector<size_t> pending(items.begin(), items.end()); !pending.empty();) {
      const Json::List inputs = inputs_of(pending.back());
      pending.pop_back();
      for (const Json& input : inputs) {
        const std::optional<size_t> item = item_of(input);
        if (item && items.insert(*item).second) pending.push_back(*item);
      }
    }
    return items;
  }

  const ModelBuilder& builder_;
  const Network& network_;
  std::map<size_t, std::vector<Value>> values_;  ///< Of each item.
  std::map<Value, Averaging> predicted_;
  ItemSet member_;
  ItemSet after_;
};

/// Writes the model anew, with its member as a block that is used once for each copy.
class CopyWriter {
 public:
  CopyWriter(const ModelBuilder& builder, const MemberCut& cut, int64_t count)
      : builder_(builder), cut_(cut), count_(count), model_(builder.document().root.object()) {}

  Object write() {
    Json::List before;
    Json::List member;
    Json::List after;
    for (const size_t node : builder_.nodes()) {
      (cut_.is_in_member(node)      ? member
       : cut_.is_after_member(node) ? after
                                    : before)
          .push_back(rewired(node));
    }
    Json::List outputs = builder_.outputs();
    for (Json& output : outputs) output = crossing(output, false);
    crossing(model_["train"]["loss"], false);
    add_copies(std::move(member), before);
    for (size_t place = 0; place < results_.size(); ++place) before.emplace_back(mean_at(place));
    before.insert(before.end(), after.begin(), after.end());
    model_.set("nodes", std::move(before));
    model_.set("outputs", std::move(outputs));
    return std::move(model_);
  }

 private:
  /// What stands for the reference on the other side of the member's border, where it cannot pick
  /// one of a node's outputs.
  static std::string plain_name(const Json& reference) {
    std::string name = reference.text();
    std::ranges::replace(name, ':', '.');
    return name;
  }

  Json crossing(const Json& reference, bool is_read_in_member) {
    const std::optional<size_t> item = cut_.item_of(reference);
    if (!item || cut_.is_in_member(*item) == is_read_in_member) return reference;
    Json::List& crossers = is_read_in_member ? arguments_ : results_;
    if (std::ranges::count(crossers, reference) == 0) crossers.push_back(reference);
    return plain_name(reference);
  }

  Json rewired(size_t item) {
    Json node = builder_.item(item).written;
    Json::List inputs = cut_.inputs_of(item);
    for (Json& input : inputs) input = crossing(input, cut_.is_in_member(item));
    node.object().set("inputs", std::move(inputs));
    node.object().erase("after");
    return node;
  }

  std::string add_block(std::string name, const Object& block) {
    Object& blocks = section_in(model_, "blocks");
    while (blocks.find(name) && blocks[name] != Json(block)) name += '_';
    blocks.set(name, block);
    return name;
  }

  void add_copies(Json::List member, Json::List& nodes) {
    Json::List inputs;
    std::ranges::transform(arguments_, std::back_inserter(inputs), plain_name);
    Object block = {{"inputs", inputs}, {"nodes", std::move(member)}, {"outputs", results_}};
    if (!model_["parameters"].is_null()) block.set("parameters", model_["parameters"]);
    model_.erase("parameters");
    const std::string op = add_block("fold", block);
    for (int64_t copy = 1; copy <= count_; ++copy)
      nodes.emplace_back(Object{{"name", copy_name(copy)}, {"op", op}, {"inputs", arguments_}});
  }

  Object mean_at(size_t place) {
    Json::List copies;
    Json::List inputs;
    for (int64_t copy = 1; copy <= count_; ++copy) {
      copies.emplace_back(copy_name(copy));
      inputs.emplace_back(results_.size() == 1 ? copy_name(copy)
                                               : fmt::format("{}:{}", copy_name(copy), place));
    }
    const Averaging averaging = cut_.averaging_of(results_[place].text());
    return {{"name", plain_name(results_[place])},
            {"op", add_block(averaging.block_name(), averaging.block(copies))},
            {"inputs", inputs}};
  }

  const ModelBuilder& builder_;
  const MemberCut& cut_;
  int64_t count_;
  Object model_;
  Json::List arguments_;  ///< What the member reads of the rest.
  Json::List results_;    ///< What the rest reads of the member.
};

/// Removes what says how one copy is trained, and leads the patterns of LoRA into the copies.
void adapt_settings(Object& model, const Object& settings) {
  Object& train = section_in(model, "train");
  for (const char* key : {"folds", "refit", "groups", "freeze", "weights", "weights_of", "fresh"})
    train.erase(key);
  // Every one of its rows has been trained on.
  if (model["data"].is_object()) section_in(model, "data").erase("validation");
  if (settings["lora"].is_null()) return;
  Object lora = settings["lora"].object();
  lora.erase("modules_to_save");
  for (Json& pattern : lora.find("nodes")->value.list()) pattern = "fold*." + pattern.text();
  train.set("lora", std::move(lora));
}

/// Whether equally good models give unlike outputs, as under a contrastive, triplet or CTC loss.
bool learns_own_code(const Network& network) {
  const auto ranks_embeddings = [](const LayerInstance& part) {
    return part.origin->traits().loss == LossKind::embedding;
  };
  return measured_heads(network).size() > find_heads(network).size() ||
         std::ranges::any_of(network.parts, ranks_embeddings);
}

}  // namespace

std::string copy_name(int64_t number) { return fmt::format("fold{}", number); }

Document mean_of_copies(const Document& document, const Fitted& fitted, int64_t count) {
  const BuildOptions options = build_options(fitted, Mode::inference);
  const Network network = build_network(document, options);
  const ModelBuilder builder(document);
  Document mean{CopyWriter(builder, MemberCut(builder, network), count).write(),
                document.directory};
  adapt_settings(mean.root.object(), network.train);

  Diagnostic fault{.message = "the folds' models cannot be joined into one",
                   .span = network.train["folds"].span,
                   .help = R"(to predict with one model of all rows instead, add "refit": true)",
                   .code = Code::train_settings};
  const Network joined = validate(mean, options);
  for (const Diagnostic& found : joined.diagnostics) {
    if (found.severity == Severity::error) fault.notes.push_back(found.message);
  }
  if (fault.notes.empty() &&
      !std::ranges::equal(find_heads(network), find_heads(joined), {}, &Head::name, &Head::name))
    fault.notes.emplace_back("a loss lies in a block that has weights, or leads to weights");
  if (learns_own_code(network))
    fault.notes.emplace_back("each learns embeddings or alignments of its own, which a mean blurs");
  if (!fault.notes.empty()) throw Error(Diagnostics{fault});
  return mean;
}

}  // namespace dagweft
