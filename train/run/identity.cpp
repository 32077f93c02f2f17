#include <dagweft/train/run/identity.hpp>

#include <fmt/format.h>

#include <array>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/stored/migration.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/field.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr int64_t identity_version = 2;  // Version 1 did not state its number.
constexpr std::array split_names = {"train", "validation", "test"};

Json with_absolute_paths(const Json& source, const std::filesystem::path& directory) {
  if (source.is_text()) return weakly_canonical(absolute(directory / source.text())).string();
  if (!source.is_object()) return source;
  Object files;
  for (const Member& file : source.object()) {
    files.set(file.key, with_absolute_paths(file.value, directory));
  }
  return files;
}

/// The object under that key, or null.
Object* section_of(Object& parent, std::string_view key) {
  Member* member = parent.find(key);
  return member && member->value.is_object() ? &member->value.object() : nullptr;
}

/// Under LoRA, fresh nodes learn whole. They must go on doing so once they are fresh no more.
void save_fresh_modules(const Object& settings, Object& train) {
  if (settings["lora"].is_null() || settings["fresh"].is_null()) return;
  Object lora = settings["lora"].object();
  Json::List saved = settings["fresh"].list();
  if (const Json& own = lora["modules_to_save"]; own.is_list()) {
    saved.insert(saved.end(), own.list().begin(), own.list().end());
  }
  lora.set("modules_to_save", std::move(saved));
  train.set("lora", std::move(lora));
}

/// A run has weights of its own, so it no longer says what training starts from.
Object model_of_run(const Document& document, const Network& network) {
  Object model = self_contained(document).root.object();
  model.erase("$schema");
  if (Object* train = section_of(model, "train")) {
    save_fresh_modules(network.train, *train);
    for (const char* key : {"weights", "weights_of", "fresh"}) train->erase(key);
  }
  return model;
}

/// The data's fingerprint shows whether they still give the same ids.
void erase_tokenizers(Object& data) {
  Object* inputs = section_of(data, "inputs");
  if (!inputs || inputs->empty()) return;
  for (const Member& input : Object(*inputs)) {
    if (input.value["tokenizer"].is_null()) continue;
    section_of(*inputs, input.key)->erase("tokenizer");
    if (input.value.object().size() == 1) inputs->erase(input.key);
  }
  if (inputs->empty()) data.erase("inputs");
}

/// `checked` is the section with its vars filled in and its tokenizers located.
void make_tokenizers_absolute(Object& data, const Object& checked) {
  for (const Member& input : members_of(checked["inputs"])) {
    if (!input.value["tokenizer"].is_text()) continue;
    if (!data["inputs"][input.key].is_object()) data.set("inputs", checked["inputs"]);
    section_of(*section_of(data, "inputs"), input.key)
        ->set("tokenizer", with_absolute_paths(input.value["tokenizer"], ""));
  }
}

/// Without what may change as a run goes on: its length, and where its data is kept.
Object lasting_part(const LoadedModel& loaded) {
  Object model = model_of_run(loaded.document(), loaded.network());
  model.erase("description");
  if (Object* train = section_of(model, "train")) {
    for (const char* key : {"epochs", "max_steps", "checkpoint_seconds"}) train->erase(key);
    if (Object* stopping = section_of(*train, "early_stopping")) stopping->erase("patience");
  }
  if (Object* data = section_of(model, "data")) {
    for (const char* split : split_names) data->erase(split);
    data->erase("cache_mb");
    erase_tokenizers(*data);
  }
  return model;
}

/// Keys may have been reordered, which changes nothing, but for `groups`, where the later wins.
void require_equal(const Json& saved, const Json& present, const std::string& path) {
  if (saved.is_object() && present.is_object()) {
    for (const Json* side : {&present, &saved}) {
      for (const Member& member : side->object()) {
        const std::string inner = path.empty() ? member.key : path + "." + member.key;
        if (side == &saved && present.object().find(member.key)) continue;
        require_equal(saved[member.key], present[member.key], inner);
      }
    }
    if (path != "train.groups" || to_string(saved) == to_string(present)) return;
  } else if (saved.is_list() && present.is_list() && saved.list().size() == present.list().size()) {
    for (size_t index = 0; index < saved.list().size(); ++index) {
      require_equal(saved.list()[index], present.list()[index], fmt::format("{}.{}", path, index));
    }
    return;
  } else if (saved == present) {
    return;
  }
  const auto shown = [](const Json& value) { return value.is_null() ? "absent" : describe(value); };
  throw Error(
      Code::resume,
      fmt::format("cannot resume: the model has changed at `{}`, which was {} and is now {}", path,
                  shown(saved), shown(present)),
      present.span,
      fmt::format(
          "to go on from the run's weights with other settings, train into a new folder with {}",
          vocabulary().weights_of_run));
}

}  // namespace

Json portable_model(const LoadedModel& loaded) {
  return portable_model(loaded.document(), loaded.network());
}

Json portable_model(const Document& document, const Network& network) {
  Object model = model_of_run(document, network);
  if (Object* data = section_of(model, "data")) {
    for (const char* split : split_names) {
      const Json& source = network.data[split];
      if (source.is_null()) continue;
      data->set(split, with_absolute_paths(source, document.directory));
    }
    make_tokenizers_absolute(*data, network.data);
  }
  return model;
}

Json identity_of(const LoadedModel& loaded, const Splits& splits) {
  return Object{{"version", identity_version},
                {"model", lasting_part(loaded)},
                {"data", Object{{"training", fingerprint_of(splits.train)},
                                {"validation", fingerprint_of(splits.validation)}}}};
}

void require_same_identity(const Json& saved, const Json& present,
                           const AreEquivalent& are_equivalent) {
  Document saved_model{saved["model"]};
  if (saved["version"].is_null()) keep_momentum_constant(saved_model);
  if (!are_equivalent || !are_equivalent(saved_model.root, present["model"])) {
    require_equal(saved_model.root, present["model"], "");
  }
  for (const Member& split : present["data"].object()) {
    if (saved["data"][split.key] == split.value) continue;
    throw Error(
        Code::resume,
        fmt::format("cannot resume: the {} data has changed since the run began", split.key), {},
        fmt::format("to go on from the run's weights, train into a new folder with {}",
                    vocabulary().weights_of_run));
  }
}

}  // namespace dagweft
