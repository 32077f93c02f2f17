#include <dagweft/api/jobs/init_from.hpp>

#include <fmt/format.h>

#include <dagweft/data/starter/starter.hpp>
#include <dagweft/interop/pretrained/pretrained.hpp>
#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>

namespace dagweft {
namespace {

/// The members of that section of the object, if it has one.
std::span<Member> members_to_edit(Object& parent, std::string_view key) {
  Member* section = parent.find(key);
  if (!section || !section->value.is_object()) return {};
  return {section->value.object().begin(), section->value.object().end()};
}

/// A run holds copies of its blocks.
void name_standard_block(Member& block) {
  for (const std::string& file : {"std:" + block.key, std::string("std:parts")}) {
    Diagnostics absent;
    const Json copied = inline_block_files(Object{{block.key, file}}, {}, absent)[block.key];
    if (absent.empty() && to_string(copied) == to_string(block.value)) block.value = file;
  }
}

Json written_path(const std::filesystem::path& directory, const std::filesystem::path& path) {
  Json text = path_from(directory, path).string();
  escape_dollars(text);
  return text;
}

}  // namespace

Document open_pretrained(const std::filesystem::path& from, const Listener& listener) {
  if (!exists(from / run_files::model) || exists(from / "config.json")) {
    const interop::Pretrained imported = interop::import_pretrained(from);
    listener.warn(imported.warnings);
    return imported.document;
  }
  StoredModel run = open_model(from);
  run.weights();  // It throws if there are none.
  for (Member& block : members_to_edit(run.document.root.object(), "blocks"))
    name_standard_block(block);
  return run.document;
}

void refer_to_pretrained(Object& model, const Document& pretrained,
                         const std::filesystem::path& from,
                         const std::filesystem::path& directory) {
  for (Member& block : members_to_edit(model, "blocks")) {
    if (!is_block_file(block.value))
      block.value = path_from(directory, from / run_files::model).string();
  }
  for (Member& input : members_to_edit(model.find("data")->value.object(), "inputs")) {
    if (Member* tokenizer = input.value.object().find("tokenizer"))
      tokenizer->value = written_path(directory, from / tokenizer->value.text());
  }
  Object train = {{"weights", written_path(directory, from)}, {"fresh", model["train"]["fresh"]}};
  if (train["fresh"].is_null()) train.erase("fresh");
  for (const Member& setting : model["train"].object()) train.set(setting.key, setting.value);
  // The weights of a run that was trained with LoRA include its adapter.
  if (const Json& lora = pretrained.root["train"]["lora"]; !lora.is_null()) train.set("lora", lora);
  model.set("train", train);
}

void require_outside_of(const std::filesystem::path& from, const std::filesystem::path& file) {
  std::error_code absent;
  if (from.empty() || !exists(file) || !equivalent(absolute(file).parent_path(), from, absent))
    return;
  throw Error(Code::unsafe_output,
              fmt::format("`{}` is a file of the model that is to be fine-tuned", file.string()));
}

}  // namespace dagweft
