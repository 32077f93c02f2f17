// A model as bytes: a safetensors file of its weights, with all else in the metadata.

#include <sstream>

#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t bytes_version = 1;
constexpr const char* bytes_name = "the model's bytes";

Json tokenizers_to_json(const Tokenizers& tokenizers) {
  Object files;
  for (const auto& [input, file] : tokenizers)
    files.set(input, Object{{"name", file->name()}, {"text", file->text()}});
  return files;
}

Tokenizers tokenizers_from_json(const Json& files) {
  Tokenizers tokenizers;
  for (const Member& file : files.object()) {
    tokenizers[file.key] = std::make_shared<const TokenizerFile>(
        Source{file.value["name"].text(), file.value["text"].text()});
  }
  return tokenizers;
}

Json last_fit_to_json(const Runtime::LastFit& fit) {
  return Object{{"records", fit.records.all()},
                {"state", fit.outcome.state},
                {"best_epoch", fit.outcome.best_epoch},
                {"assessment", fit.outcome.assessment},
                {"sections", fit.outcome.sections}};
}

Runtime::LastFit last_fit_from_json(const Json& json) {
  Runtime::LastFit fit{.outcome = {json["state"].text(), json["best_epoch"].integer(),
                                   json["assessment"], json["sections"].object()}};
  for (const Json& record : json["records"].list()) fit.records.push_back(record.object());
  return fit;
}

/// Of all that is read from the bytes, so that no later step meets damaged values.
std::string checksum_of(const Metadata& metadata, const Arrays& weights) {
  uint64_t hash = hash_bytes(metadata.at("model"), hash_bytes(metadata.at("state")));
  for (const auto& [name, values] : weights) {
    hash =
        hash_bytes(name + to_string(values.shape()) + std::string(to_string(values.dtype())), hash);
    hash = hash_bytes(bytes_of(values.bytes()), hash);
  }
  return std::to_string(hash);
}

}  // namespace

Object Runtime::stored_state() const {
  RunFacts facts = facts_;
  facts.fitted.tokenizers.clear();
  Object shapes;
  for (const auto& [name, shape] : fitted_weights_) shapes.set(name, shape);
  return {{"facts", to_json(facts)},
          {"tokenizers", tokenizers_to_json(facts_.fitted.tokenizers)},
          {"fitted_weights", std::move(shapes)},
          {"last_fit", last_fit ? last_fit_to_json(*last_fit) : Json()},
          {"copies", copies_},
          {"threads", threads_},
          {"is_training", mode == Mode::training},
          {"training_passes", training_passes_}};
}

void Runtime::restore(const Json& state, Arrays weights) {
  set_facts(facts_from_json(state["facts"], {}));
  facts_.fitted.tokenizers = tokenizers_from_json(state["tokenizers"]);
  for (const Member& weight : state["fitted_weights"].object())
    fitted_weights_[weight.key] = weight.value.integers();
  if (!state["last_fit"].is_null()) last_fit = last_fit_from_json(state["last_fit"]);
  copies_ = state["copies"].integer();
  threads_ = static_cast<int>(state["threads"].integer());
  mode = state["is_training"].boolean() ? Mode::training : Mode::inference;
  training_passes_ = static_cast<int32_t>(state["training_passes"].integer());
  has_weights_ = !weights.empty();
  carried_weights_ = std::move(weights);
}

std::string Model::to_bytes() const {
  const std::scoped_lock lock(state().mutex);
  const Document whole = self_contained(document());
  build_network(whole);  // A model with a fault could not be read back.
  Object stored = state().runtime.stored_state();
  stored.set("version", bytes_version);
  stored.set("directory", (std::filesystem::current_path() / whole.directory).string());
  Metadata metadata = {{"model", to_string(whole.root)}, {"state", to_string(Json(stored))}};
  const Arrays weights = state().runtime.present_weights();
  metadata["checksum"] = checksum_of(metadata, weights);
  std::ostringstream out;
  write_safetensors(out, weights, metadata);
  return std::move(out).str();
}

Model Model::from_bytes(std::string_view bytes) try {
  Metadata metadata = {{"model", ""}, {"state", ""}};
  Arrays weights;
  for (const auto& [name, open] : open_safetensors(bytes_name, {bytes}, metadata)) {
    const StoredArray array = open();
    weights[name] = array.to_array(array.element().dtype());
  }
  if (metadata["checksum"] != checksum_of(metadata, weights))
    throw Error("these bytes are damaged, or are not those of a model");
  const Json stored = parse_json({bytes_name, metadata["state"]});
  require_readable_version("this model", stored["version"], bytes_version);
  // Laid out in lines, for the messages that quote it.
  const std::string text = format_model(parse_json({bytes_name, metadata["model"]}));
  Model model(Document{parse_json({"<model>", text}), stored["directory"].text()});
  model.state().runtime.restore(stored, std::move(weights));
  return model;
} catch (Error& error) {
  error.classify(Code::run);
  throw;
}

}  // namespace dagweft
