#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <dagweft/data/text/encoded_text.hpp>
#include <dagweft/support/source.hpp>

namespace dagweft {

/// Turns text into ids and back, as Hugging Face's library does with the same `tokenizer.json`.
/// Copies share their tables, and any number of threads may use one at once.
class Tokenizer {
 public:
  /// Throws an Error at whatever in the file is damaged, not supported or past a limit.
  explicit Tokenizer(Source file);

  /// With the special tokens, and truncated to `max_length` unless that is 0. Throws an Error if a
  /// text is not UTF-8.
  EncodedText encode(std::string_view text, std::optional<std::string_view> second = {},
                     int64_t max_length = 0) const;
  /// Likewise for many, on the pool's threads. `seconds` is empty, or as long as `texts`.
  /// `place_of` names a text in an Error.
  std::vector<EncodedText> encode_all(
      std::span<const std::string_view> texts, std::span<const std::string_view> seconds = {},
      int64_t max_length = 0, int threads = 0,
      const std::function<std::string(int64_t)>& place_of = {}) const;
  /// For a text that goes on, so with only the special tokens that come before one.
  std::vector<int32_t> encode_opening(std::string_view text) const;

  /// Valid UTF-8. Special tokens, and ids that have no token, are left out.
  std::string decode(std::span<const int32_t> ids) const;

  /// One more than the largest id.
  int32_t size() const;
  /// Empty if the id has none.
  std::string_view token(int32_t id) const;
  std::optional<int32_t> id_of(std::string_view token) const;
  /// Whether it is a special token, other than the one for unknown text.
  bool is_control(int32_t id) const;
  /// The one that the file states, else `[PAD]` or `<pad>`, else the first control token, else 0.
  int32_t padding_id() const;
  /// The length to which the file truncates; 0 if it does not.
  int64_t max_length() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace dagweft
