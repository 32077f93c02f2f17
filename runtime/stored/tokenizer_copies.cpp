#include <dagweft/runtime/stored/tokenizer_copies.hpp>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

std::string hash_of_copy(const TokenizerFile& file) {
  return fmt::format("{:016x}", hash_bytes(file.text()));
}

bool holds_copy(const std::filesystem::path& path, const TokenizerFile& file) {
  return is_regular_file(path) && file_size(path) == file.text().size() &&
         read_file(path) == file.text();
}

}  // namespace

Json list_copies(const Tokenizers& tokenizers) {
  std::map<std::string, size_t> numbers;  // By hash, since inputs may share one.
  Object list;
  for (const auto& [input, file] : tokenizers) {
    const std::string hash = hash_of_copy(*file);
    const size_t number = numbers.emplace(hash, numbers.size() + 1).first->second;
    const std::string name =
        number == 1 ? "tokenizer.json" : fmt::format("tokenizer.{}.json", number);
    list.set(input, Object{{"file", name}, {"hash", hash}});
  }
  return list;
}

Tokenizers read_copies(const Json& list, const std::filesystem::path& run) {
  std::map<std::string, std::shared_ptr<const TokenizerFile>> by_name;
  Tokenizers tokenizers;
  for (const Member& input : members_of(list)) {
    const Json& name = input.value["file"];
    if (!name.is_text() || !is_copy_name(name.text())) {
      throw Error(Code::run, "the run's list of tokenizers is damaged", input.value.span);
    }
    const bool is_there = exists(run / name.text());
    std::shared_ptr<const TokenizerFile>& file = by_name[name.text()];
    if (is_there && !file) file = read_tokenizer(run / name.text());
    if (!is_there || input.value["hash"] != Json(hash_of_copy(*file))) {
      throw Error(Code::run,
                  fmt::format("the `{}` of the run `{}` {}", name.text(), run.string(),
                              is_there ? "has changed" : "is lost"),
                  {}, "copy the one that it was made with into the run");
    }
    tokenizers[input.key] = file;
  }
  return tokenizers;
}

void write_copies(const Tokenizers& tokenizers, const std::filesystem::path& run, Json& model) {
  const Json list = list_copies(tokenizers);
  for (const auto& [input, file] : tokenizers) {
    const Json& name = list[input]["file"];
    if (!holds_copy(run / name.text(), *file)) write_file(run / name.text(), file->text());
    section_in(section_in(section_in(model.object(), "data"), "inputs"), input)
        .set("tokenizer", name);
  }
}

void require_room_for_copies(const Tokenizers& tokenizers, const std::filesystem::path& folder) {
  const Json list = list_copies(tokenizers);
  for (const auto& [input, file] : tokenizers) {
    const std::filesystem::path path = folder / list[input]["file"].text();
    if (!exists(path) || holds_copy(path, *file)) continue;
    throw Error(Code::run,
                fmt::format("`{}` is another tokenizer, which the run's copy would replace",
                            shown_path(path).string()),
                {}, "choose another folder");
  }
}

bool is_copy_name(const std::string& file) {
  constexpr std::string_view start = "tokenizer.";
  const size_t end = file.find_first_not_of(".0123456789", start.size());
  return file.starts_with(start) && end != std::string::npos && file.substr(end) == "json";
}

}  // namespace dagweft
