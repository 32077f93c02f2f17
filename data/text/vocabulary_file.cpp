#include <dagweft/data/text/vocabulary_file.hpp>

#include <fmt/format.h>

#include <map>
#include <sstream>

#include <dagweft/support/file.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {
namespace {

Error needs_tokenizer_json(const std::filesystem::path& vocabulary, std::string_view cause,
                           const Span& span = {}) {
  return {Code::file,
          fmt::format("`{}` cannot serve as a tokenizer: {}", vocabulary.string(), cause), span,
          "transformers writes a `tokenizer.json` with "
          "`AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)`"};
}

Json settings_beside(const std::filesystem::path& vocabulary) {
  const std::filesystem::path file = vocabulary.parent_path() / "tokenizer_config.json";
  if (exists(vocabulary.parent_path() / "added_tokens.json"))
    throw needs_tokenizer_json(vocabulary, "tokens were added to it");
  if (!exists(file)) return {};
  Json settings = parse_json({file.string(), read_file(file, max_json_bytes)});
  const Json& kind = settings["tokenizer_class"];
  if (kind.is_text() && !kind.text().starts_with("BertTokenizer") &&
      !kind.text().starts_with("DistilBertTokenizer"))
    throw needs_tokenizer_json(vocabulary, fmt::format("it is for `{}`", kind.text()), kind.span);
  return settings;
}

/// A token's id is its line's number, from 0.
std::map<std::string, int64_t> ids_in(const std::filesystem::path& vocabulary) {
  std::map<std::string, int64_t> ids;
  std::istringstream lines(read_file(vocabulary, max_json_bytes));
  int64_t id = 0;
  for (std::string line; std::getline(lines, line); ++id) {
    if (line.ends_with('\r')) line.pop_back();
    ids[line] = id;
  }
  return ids;
}

}  // namespace

Source tokenizer_of_vocabulary(const std::filesystem::path& file) {
  const Json settings = settings_beside(file);
  const std::map<std::string, int64_t> ids = ids_in(file);
  Json::List special;
  for (const char* token : {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}) {
    if (!ids.contains(token))
      throw needs_tokenizer_json(file, fmt::format("it has no `{}`", token));
    special.emplace_back(Object{{"id", ids.at(token)},
                                {"content", token},
                                {"single_word", false},
                                {"lstrip", false},
                                {"rstrip", false},
                                {"normalized", false},
                                {"special", true}});
  }
  std::vector<Member> vocabulary;
  vocabulary.reserve(ids.size());
  for (const auto& [token, id] : ids) vocabulary.push_back({token, id});
  const auto with_id = [&](const char* token) { return Json::List{token, ids.at(token)}; };
  const Object tokenizer = {
      {"version", "1.0"},
      {"added_tokens", special},
      {"normalizer",
       Object{{"type", "BertNormalizer"},
              {"clean_text", true},
              {"handle_chinese_chars", settings["tokenize_chinese_chars"] != Json(false)},
              {"strip_accents", settings["strip_accents"]},
              {"lowercase", settings["do_lower_case"] != Json(false)}}},
      {"pre_tokenizer", Object{{"type", "BertPreTokenizer"}}},
      {"post_processor",
       Object{{"type", "BertProcessing"}, {"sep", with_id("[SEP]")}, {"cls", with_id("[CLS]")}}},
      {"decoder", Object{{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}},
      {"model", Object{{"type", "WordPiece"},
                       {"unk_token", "[UNK]"},
                       {"continuing_subword_prefix", "##"},
                       {"max_input_chars_per_word", 100},
                       {"vocab", Object(std::move(vocabulary))}}}};
  return {file.string(), to_string(tokenizer)};
}

}  // namespace dagweft
