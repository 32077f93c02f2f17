#include <dagweft/data/starter/trunk.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

Object& sources_in(Object& model) { return section_in(section_in(model, "data"), "inputs"); }

bool looks_only_back(const Graph& graph) {
  const auto attentions = graph.nodes_of(OpId::attention);
  return !attentions.empty() && std::ranges::all_of(attentions, [](const Node* node) {
    return attr::Attention(*node).is_causal();
  });
}

/// The rates that the makers of such networks recommend. Wider transformers need lower ones.
double learning_rate_for(const Network& network, bool reads_text) {
  if (const auto attentions = network.graph.nodes_of(OpId::attention); !attentions.empty()) {
    const int64_t width = network.graph.type(attentions[0]->outputs[0]).shape.back().size;
    return reads_text && width <= 384 ? 1e-4 : 3e-5;
  }
  const bool has_batch_norm = std::ranges::any_of(
      network.parts, [](const LayerInstance& part) { return part.origin->is(OpId::batch_norm); });
  return has_batch_norm ? 1e-3 : 2e-4;
}

/// Takes a model apart by its nodes as they are written.
class TrunkCutter {
 public:
  explicit TrunkCutter(const Document& source)
      : source_(source.root), network_(build_network(source)), nodes_(source_["nodes"].list()) {
    DefaultNames defaults;
    for (const Json& node : nodes_) names_.push_back(defaults.name_of(node));
    const std::string& output = network_.graph.outputs.at(0).name;
    output_ = std::ranges::find(names_, output.substr(0, output.find(':'))) - names_.begin();
    if (output_ == names_.size())
      throw Error(Code::unsuited_model, "the network's output is none of its nodes");
    copy_features();
  }

  bool is_language_model() const {
    return trunk_.reads_text && rank_of(output_) == 3 && is_linear(output_) &&
           looks_only_back(network_.graph);
  }

  Trunk whole() {
    nodes_.resize(output_ + 1);
    trunk_.head = names_[output_];
    return finish();
  }

  Trunk without_head() {
    if (rank_of(output_) == 2 && is_linear(output_) && output_ > 0) {
      drop_last_layer();
    } else if (rank_of(output_) == 2) {
      // Features of length 1 would make a head slow to learn.
      nodes_.resize(output_ + (nodes_[output_]["op"] == Json("normalize") ? 0 : 1));
      if (nodes_.size() > 1 && nodes_.back()["op"] == Json("identity") &&
          nodes_.back()["inputs"].is_null())
        nodes_.pop_back();
      add_dropout();
    } else {
      pool_tokens();
      add_dropout();
    }
    return finish();
  }

 private:
  const LayerInstance* part_of(size_t node) const {
    const auto found = std::ranges::find_if(network_.parts, [&](const LayerInstance& part) {
      return !part.parent && part.origin->path == names_[node];
    });
    return found == network_.parts.end() ? nullptr : &*found;
  }

  int64_t rank_of(size_t node) const {
    const LayerInstance* part = part_of(node);
    return part ? network_.graph.type(part->outputs.at(0)).rank() : 0;
  }

  bool is_linear(size_t node) const {
    return part_of(node) && part_of(node)->origin->is(OpId::linear);
  }

  void copy_features() {
    for (const char* key : {"vars", "inputs", "parameters", "constants", "blocks"}) {
      if (!source_[key].is_null()) trunk_.model.set(key, source_[key]);
    }
    std::vector<std::string> mains;
    for (const InputSpec& input : input_specs(network_, true)) {
      if (input.is_target) {
        section_in(trunk_.model, "inputs").erase(input.name);
        continue;
      }
      sources_in(trunk_.model).set(input.name, members_of(source_["data"]["inputs"][input.name]));
      const bool is_derived = !input["mask_of"].is_null() || !input["length_of"].is_null() ||
                              !input["types_of"].is_null();
      if (!input["mask_of"].is_null()) mask_ = input.name;
      if (is_derived) continue;
      mains.push_back(input.name);
      trunk_.reads_text = !input["tokenizer"].is_null();
      if (trunk_.reads_text || (input.dtype == DType::float32 && input.shape.size() == 3))
        trunk_.input = input.name;
    }
    if (mains.size() == 1 && !trunk_.input.empty()) return;
    throw Error(Code::unsuited_model,
                fmt::format("the network reads {}, and not one image or a text with its tokenizer",
                            quoted_list({mains.begin(), mains.end()}, "and")),
                {}, "a network for text needs its `tokenizer.json`");
  }

  void drop_last_layer() {
    const Json read = nodes_[output_]["inputs"];
    trunk_.head = names_[output_];
    nodes_.resize(output_);
    if (!read.is_null() && items_of(read)[0] != Json(names_[output_ - 1]))
      nodes_.emplace_back(Object{{"name", "head_input"}, {"op", "identity"}, {"inputs", read}});
  }

  /// The first block that gives [batch, time, features] is the encoder, and the rest its head.
  void pool_tokens() {
    size_t encoder = 0;
    while (encoder <= output_ &&
           (rank_of(encoder) != 3 || part_of(encoder)->kind != LayerInstance::Kind::block))
      ++encoder;
    if (encoder > output_ || !trunk_.reads_text) {
      throw Error(Code::unsuited_model,
                  fmt::format("`{}` gives no row of features for each sample, to put a head on",
                              names_[output_]));
    }
    nodes_.resize(encoder + 1);
    if (mask_.empty()) {
      mask_ = "attention_mask";
      section_in(trunk_.model, "inputs").set(mask_, source_["inputs"][trunk_.input]);
      sources_in(trunk_.model).set(mask_, Object{{"mask_of", trunk_.input}});
    }
    const bool is_causal = looks_only_back(network_.graph);
    const char* pooling = is_causal ? "last_token" : "mean_pooling";
    section_in(trunk_.model, "blocks").set(pooling, "std:parts");
    nodes_.emplace_back(Object{
        {"name", "pooled"}, {"op", pooling}, {"inputs", Json::List{names_[encoder], mask_}}});
    if (is_causal) trunk_.head = "score";
  }

  void add_dropout() {
    if (trunk_.reads_text)
      nodes_.emplace_back(Object{{"name", "dropout"}, {"op", "dropout"}, {"p", 0.1}});
  }

  /// Drops the parameters and the library's parts that only the old head used.
  void drop_unused(std::string_view section) {
    const std::string written = to_string(nodes_);
    Object kept;
    for (const Member& member : members_of(trunk_.model[section])) {
      const bool may_go = section != "blocks" || member.value == Json("std:parts");
      if (!may_go || written.find(to_string(Json(member.key))) != std::string::npos)
        kept.set(member.key, member.value);
    }
    trunk_.model.set(section, kept);
    if (kept.empty()) trunk_.model.erase(section);
  }

  Trunk finish() {
    for (const char* section : {"parameters", "constants", "blocks"}) drop_unused(section);
    trunk_.model.set("nodes", nodes_);
    trunk_.learning_rate = learning_rate_for(network_, trunk_.reads_text);
    return trunk_;
  }

  const Json& source_;
  Network network_;
  Json::List nodes_;
  std::vector<std::string> names_;
  size_t output_ = 0;  ///< Among the nodes.
  std::string mask_;
  Trunk trunk_{.head = "classifier"};
};

/// A warm-up over a tenth of the steps, and then a fall to 0.
Object gentle_training(double rate, int64_t rows, int64_t batch_size, int64_t epochs) {
  const int64_t steps = epochs * ((rows + batch_size - 1) / batch_size);
  return {{"loss", "loss"},
          {"optimizer", Object{{"type", "adamw"}, {"lr", rate}, {"weight_decay", 0.01}}},
          {"schedule", "cosine"},
          {"warmup_steps", std::min<int64_t>(steps / 10, 500)},
          {"epochs", epochs},
          {"batch_size", batch_size}};
}

}  // namespace

Trunk trunk_of(const Document& source) { return TrunkCutter(source).without_head(); }

bool is_language_model(const Document& source) { return TrunkCutter(source).is_language_model(); }

void read_columns(Trunk& trunk, const std::vector<std::string>& columns) {
  Object& written = section_in(sources_in(trunk.model), trunk.input);
  Object source;
  if (!columns.empty())
    source.set(columns.size() == 1 ? "column" : "columns",
               columns.size() == 1 ? Json(columns[0]) : Json(columns));
  for (Member& setting : source) escape_dollars(setting.value);
  for (const Member& setting : written) {
    if (setting.key != "column" && setting.key != "columns") source.set(setting.key, setting.value);
  }
  written = source;

  // BERT is told which text of a pair each token is from. For single texts, a 0 stands there.
  Json& first = trunk.model.find("nodes")->value.list()[0];
  const std::span<const Json> inputs = items_of(first["inputs"]);
  if (columns.size() < 2 || first["op"] != Json("bert") || inputs.size() != 3 ||
      inputs[2] != Json(0))
    return;
  first.object().find("inputs")->value.list()[2] = "token_type_ids";
  section_in(trunk.model, "inputs").set("token_type_ids", Json(trunk.model["inputs"][trunk.input]));
  sources_in(trunk.model).set("token_type_ids", Object{{"types_of", trunk.input}});
}

Object fine_tuning_settings(const Trunk& trunk, int64_t rows,
                            const std::vector<std::string>& heads) {
  constexpr int64_t enough_steps = 200;
  constexpr double head_rate = 1e-3;
  const int64_t batch_size = rows < 1000 ? 16 : 32;
  const int64_t epochs =
      std::clamp<int64_t>(enough_steps * batch_size / rows, rows < 50'000 ? 3 : 2, 15);
  Object settings = gentle_training(trunk.learning_rate, rows, batch_size, epochs);
  // A head starts from nothing, so it has further to go.
  for (const std::string& head : heads) {
    if (trunk.learning_rate < head_rate)
      section_in(settings, "groups").set(head, Object{{"lr", head_rate}});
  }
  settings.set("fresh", heads);
  return settings;
}

Object next_token_model(const Document& source, const Json& file, int64_t text_bytes) {
  constexpr int64_t batch_size = 8;
  Trunk trunk = TrunkCutter(source).whole();
  read_columns(trunk, {});
  Object& model = trunk.model;
  section_in(model, "inputs").set("labels", Json(model["inputs"][trunk.input]));
  model.find("nodes")->value.list().emplace_back(
      Object{{"name", "loss"},
             {"op", "cross_entropy"},
             {"inputs", Json::List{trunk.head, "labels"}},
             {"dim", 2}});
  model.set("outputs", Json::List{trunk.head});

  // A token is about four bytes. The tenth that is held out must have room for a few windows.
  const int64_t tokens = text_bytes / 4;
  int64_t length = std::clamp<int64_t>(tokens / 40, 2, 128);
  if (const Json& most = sources_in(model)[trunk.input]["max_length"]; most.is_integer())
    length = std::min(length, most.integer());
  const int64_t windows = std::max<int64_t>(tokens * 9 / 10 / length, 1);
  model.set("train", gentle_training(1e-4, windows, batch_size, windows < 2000 ? 3 : 1));
  const Object sources = sources_in(model);
  model.erase("data");
  model.set("data", Object{{"train", file},
                           {"validation", 0.1},
                           {"window", Object{{"length", length}}},
                           {"inputs", sources}});
  return model;
}

}  // namespace dagweft
