#include <dagweft/data/text/tokenizer_file.hpp>

#include <fmt/format.h>

#include <dagweft/data/text/vocabulary_file.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// New tokens after the old ones are welcome.
void require_same_tokens(const TokenizerFile& trained, const TokenizerFile& named,
                         const Span& setting) {
  for (int32_t id = 0; id < trained.tokenizer().size(); ++id) {
    const std::string_view before = trained.tokenizer().token(id);
    const std::string_view now = named.tokenizer().token(id);
    if (before == now || before.empty()) continue;
    throw Error(
        Code::data,
        fmt::format("the weights were trained with another tokenizer: id {} was `{}`, and "
                    "is {} in {}",
                    id, before, now.empty() ? "absent" : fmt::format("`{}`", now), named.name()),
        setting,
        fmt::format("name the run's own `tokenizer.json`, or start the embedding anew with {}",
                    vocabulary().fresh));
  }
}

}  // namespace

const Tokenizer& TokenizerFile::tokenizer() const {
  const std::scoped_lock lock(parsing_);
  if (!tokenizer_) tokenizer_.emplace(source_);
  return *tokenizer_;
}

std::shared_ptr<const TokenizerFile> read_tokenizer(const std::filesystem::path& file,
                                                    const Span& setting) {
  std::error_code fault;
  const std::filesystem::file_status status = std::filesystem::status(file, fault);
  if (fault) throw unreadable_file(file, fault.value(), setting);
  if (is_directory(status)) {
    throw Error(Code::file, fmt::format("`{}` is a folder, not a tokenizer", file.string()),
                setting, "name the `tokenizer.json` in it");
  }
  if (file.filename() == "vocab.txt")
    return std::make_shared<TokenizerFile>(tokenizer_of_vocabulary(file));
  return std::make_shared<TokenizerFile>(Source{file.string(), read_file(file, max_json_bytes)});
}

Tokenizers tokenizers_of(const Json& inputs, Tokenizers known) {
  std::map<std::string, std::shared_ptr<const TokenizerFile>> by_path;
  for (const Member& input : members_of(inputs)) {
    const Json& path = input.value["tokenizer"];
    if (!path.is_text() || known.contains(input.key)) continue;
    std::shared_ptr<const TokenizerFile>& file = by_path[path.text()];
    if (!file) file = read_tokenizer(path.text(), path.span);
    known[input.key] = file;
  }
  return known;
}

Tokenizers with_named_files(const Json& inputs, Tokenizers known, bool rereads) {
  for (auto& [input, trained] : known) {
    const Json& path = inputs[input]["tokenizer"];
    if (!path.is_text() || (path.text() == trained->name() && !rereads)) continue;
    if (std::error_code absent; !std::filesystem::exists(path.text(), absent)) continue;
    const std::shared_ptr<const TokenizerFile> named = read_tokenizer(path.text(), path.span);
    if (named->text() == trained->text()) continue;
    require_same_tokens(*trained, *named, path.span);
    trained = named;
  }
  return known;
}

}  // namespace dagweft
