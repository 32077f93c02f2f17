#include <dagweft/data/text/decoder.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <optional>

#include <dagweft/data/text/pattern.hpp>
#include <dagweft/data/text/pre_tokenizer.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft::tokenizers {
namespace {

using Tokens = Decoder::Tokens;

std::string joined(const Tokens& tokens) { return fmt::to_string(fmt::join(tokens, "")); }

std::string replaced(std::string_view text, std::string from, std::string_view to) {
  return replace_matches(text, literal_pattern(std::move(from)), to, SIZE_MAX);
}

/// The byte that a token such as `<0x41>` stands for.
std::optional<char> byte_of(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return byte;
}

void join_byte_tokens(Tokens& tokens, size_t /*limit*/) {
  Tokens result;
  std::string bytes;
  const auto flush = [&] {
    if (valid_utf8_size(bytes) < bytes.size()) {
      result.insert(result.end(), bytes.size(), "\uFFFD");
    } else if (!bytes.empty()) {
      result.push_back(bytes);
    }
    bytes.clear();
  };
  for (std::string& token : tokens) {
    if (const std::optional<char> byte = byte_of(token)) {
      bytes += *byte;
    } else {
      flush();
      result.push_back(std::move(token));
    }
  }
  flush();
  tokens = std::move(result);
}

void decode_byte_level(Tokens& tokens, size_t /*limit*/) {
  for (std::string& token : tokens) token = characters_as_bytes(token);
  tokens = {repaired_utf8(joined(tokens))};
}

/// Takes away the space before punctuation and English contractions.
std::string cleaned_up(std::string token) {
  static constexpr std::pair<const char*, const char*> rules[] = {
      {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
      {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
      {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (const auto& [from, to] : rules) token = replaced(token, from, to);
  return token;
}

Decoder::Step word_piece_decoder(const Section& section) {
  return [prefix = section.text("prefix", "##"), cleans = section.flag("cleanup", true)](
             Tokens& tokens, size_t /*limit*/) {
    for (std::string& token : tokens) {
      if (&token != tokens.data()) {
        token.starts_with(prefix) ? token.erase(0, prefix.size()) : token.insert(0, " ");
      }
      if (cleans) token = cleaned_up(token);
    }
  };
}

Decoder::Step metaspace_decoder(const Section& section) {
  return [mark = section.character("replacement"),
          prepends = prepend_scheme_in(section) != PrependScheme::never](Tokens& tokens, size_t) {
    for (std::string& token : tokens) {
      token = replaced(token, mark, prepends && &token == tokens.data() ? "" : " ");
    }
  };
}

Decoder::Step suffix_decoder(const Section& section) {
  return [suffix = section.text("suffix", "</w>")](Tokens& tokens, size_t /*limit*/) {
    for (std::string& token : tokens) {
      token = replaced(token, suffix, &token == &tokens.back() ? "" : " ");
    }
  };
}

Decoder::Step strip_decoder(const Section& section) {
  return [content = section.character("content"), start = section.count("start", 0),
          stop = section.count("stop", 0)](Tokens& tokens, size_t /*limit*/) {
    for (std::string& token : tokens) {
      std::string_view kept = token;
      for (int64_t count = 0; count < start && kept.starts_with(content); ++count) {
        kept.remove_prefix(content.size());
      }
      for (int64_t count = 0; count < stop && kept.ends_with(content); ++count) {
        kept.remove_suffix(content.size());
      }
      token = std::string(kept);
    }
  };
}

Decoder::Step decoder_step(const Section& section) {
  const std::string& type = section.type();
  if (type == "ByteLevel") return decode_byte_level;
  if (type == "ByteFallback") return join_byte_tokens;
  if (type == "WordPiece") return word_piece_decoder(section);
  if (type == "Metaspace") return metaspace_decoder(section);
  if (type == "BPEDecoder") return suffix_decoder(section);
  if (type == "Strip") return strip_decoder(section);
  if (type == "Fuse") return [](Tokens& tokens, size_t /*limit*/) { tokens = {joined(tokens)}; };
  if (type != "Replace") throw section.unsupported("decoder");
  return [pattern = pattern_in(section.required("pattern")),
          content = token_in(section.required("content"))](Tokens& tokens, size_t limit) {
    for (std::string& token : tokens) {
      token = replace_matches(token, pattern, content, limit);
      limit -= std::min(limit, token.size());
    }
  };
}

}  // namespace

Decoder::Decoder(const Json& json) {
  for (const Section& section : steps_in(json, "decoders")) steps_.push_back(decoder_step(section));
  if (!json.is_null()) return;
  steps_.emplace_back(
      [](Tokens& tokens, size_t /*limit*/) { tokens = {fmt::to_string(fmt::join(tokens, " "))}; });
}

std::string Decoder::operator()(Tokens tokens) const {
  const size_t limit = growth_limit(joined(tokens).size() + tokens.size());
  for (const Step& step : steps_) {
    step(tokens, limit);
    require_within(joined(tokens).size(), limit);
  }
  return joined(tokens);
}

}  // namespace dagweft::tokenizers
