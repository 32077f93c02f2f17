#include <dagweft/data/text/tokenizer.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/text/added_tokens.hpp>
#include <dagweft/data/text/decoder.hpp>
#include <dagweft/data/text/post_processor.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {

using tokenizers::Ids;
using tokenizers::Section;
using tokenizers::Word;

struct Tokenizer::Parts {
  explicit Parts(const Section& file)
      : normalizer(file["normalizer"]),
        pre_tokenizer(file["pre_tokenizer"]),
        table(Section(file["model"]).required("vocab")),
        model(subword_model(Section(file["model"]), table)),
        added(file["added_tokens"], table, normalizer),
        post_processor(file["post_processor"], file["truncation"]),
        decoder(file["decoder"]) {
    if (file["padding"].is_null()) return;
    padding_id = tokenizers::id_in(Section(file["padding"]).required("pad_id"));
  }

  void append_ids(std::string_view text, Ids& ids) const {
    // Places in a word are 32 bits wide, and a tokenizer may lengthen the text.
    constexpr size_t max_word_bytes = size_t{1} << 28;
    if (const size_t valid = tokenizers::valid_utf8_size(text); valid < text.size()) {
      const auto line = std::ranges::count(text.substr(0, valid), '\n') + 1;
      throw Error(Code::data, fmt::format("line {} of the text is not UTF-8", line), {},
                  "save it as UTF-8");
    }
    const tokenizers::OnWord on_word = [&](Word word) {
      if (word.text.size() > max_word_bytes) {
        throw Error(Code::data, "the text has a word that is over the limit of 256 MiB");
      }
      model.encode(word.text, ids);
    };
    added.split({text, true}, false, ids, [&](Word written) {
      added.split({normalizer(written.text), written.starts_text}, true, ids,
                  [&](Word normalized) { pre_tokenizer.split(normalized, on_word); });
    });
  }

  const tokenizers::AddedToken* added_token(int32_t id) const {
    const auto found = added.by_id().find(id);
    return found == added.by_id().end() ? nullptr : &found->second;
  }

  bool is_special(int32_t id) const { return added_token(id) && added_token(id)->is_special; }

  tokenizers::Normalizer normalizer;
  tokenizers::PreTokenizer pre_tokenizer;
  tokenizers::TokenTable table;
  tokenizers::SubwordModel model;
  tokenizers::AddedTokens added;
  tokenizers::PostProcessor post_processor;
  tokenizers::Decoder decoder;
  std::optional<int32_t> padding_id;
};

Tokenizer::Tokenizer(Source file) {
  const std::string name = file.name;
  const Json json = parse_json(std::move(file));
  if (!json["model"].is_object()) {
    throw Error(Code::data, fmt::format("`{}` is not a tokenizer: it has no `model`", name), {},
                "name the model's `tokenizer.json`");
  }
  parts_ = std::make_shared<const Parts>(Section(json));
}

EncodedText Tokenizer::encode(std::string_view text, std::optional<std::string_view> second,
                              int64_t max_length) const {
  std::array<Ids, 2> ids;
  parts_->append_ids(text, ids[0]);
  if (second) parts_->append_ids(*second, ids[1]);
  return parts_->post_processor(std::span(ids).first(second ? 2 : 1), max_length);
}

std::vector<EncodedText> Tokenizer::encode_all(
    std::span<const std::string_view> texts, std::span<const std::string_view> seconds,
    int64_t max_length, int threads, const std::function<std::string(int64_t)>& place_of) const {
  constexpr int64_t run = 64;
  std::vector<EncodedText> encoded(texts.size());
  run_jobs((std::ssize(texts) + run - 1) / run, threads, [&](int64_t job) {
    for (int64_t at = job * run; at < std::min(std::ssize(texts), (job + 1) * run); ++at) {
      try {
        const auto second = seconds.empty() ? std::nullopt : std::optional(seconds[at]);
        encoded[at] = encode(texts[at], second, max_length);
      } catch (const Error& error) {
        Diagnostics faults = error.diagnostics();
        faults[0].message.insert(0, (place_of ? place_of(at) : fmt::format("text {}", at)) + ": ");
        throw Error(std::move(faults));
      }
    }
  });
  return encoded;
}

std::vector<int32_t> Tokenizer::encode_opening(std::string_view text) const {
  Ids ids = parts_->post_processor.opening();
  parts_->append_ids(text, ids);
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::vector<std::string> tokens;
  for (const int32_t id : ids) {
    if (!token(id).empty() && !parts_->is_special(id)) tokens.emplace_back(token(id));
  }
  return parts_->decoder(std::move(tokens));
}

int32_t Tokenizer::size() const {
  const auto& added = parts_->added.by_id();
  return std::max({parts_->table.size(), added.empty() ? 0 : added.rbegin()->first + 1,
                   parts_->post_processor.largest_id() + 1, padding_id() + 1});
}

std::string_view Tokenizer::token(int32_t id) const {
  if (const tokenizers::AddedToken* added = parts_->added_token(id)) return added->content;
  if (id < 0 || id >= parts_->table.size()) return {};
  return parts_->table.token(id);
}

std::optional<int32_t> Tokenizer::id_of(std::string_view token) const {
  for (const auto& [id, added] : parts_->added.by_id()) {
    if (added.content == token) return id;
  }
  return parts_->table.trie().find(token);
}

bool Tokenizer::is_control(int32_t id) const {
  return parts_->is_special(id) && id != parts_->model.unknown_id;
}

int32_t Tokenizer::padding_id() const {
  if (parts_->padding_id) return *parts_->padding_id;
  for (const std::string_view name : {"[PAD]", "<pad>"}) {
    if (const std::optional<int32_t> id = id_of(name)) return *id;
  }
  for (const auto& [id, added] : parts_->added.by_id()) {
    if (is_control(id)) return id;
  }
  return 0;
}

int64_t Tokenizer::max_length() const { return parts_->post_processor.max_length(); }

}  // namespace dagweft
