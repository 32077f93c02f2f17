#pragma once

#include <span>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

// Reading the parts of a `tokenizer.json`. Each function throws an Error at a value that is wrong.

namespace dagweft::tokenizers {

inline constexpr size_t max_token_bytes = 4096;
inline constexpr int64_t max_token_id = (1 << 22) - 1;
/// In a normalizer, a pre-tokenizer, a post-processor or a decoder.
inline constexpr size_t max_steps = 64;

/// A token, or a text that goes into one.
const std::string& token_in(const Json& value);
int32_t id_in(const Json& value);
const Json::List& list_in(const Json& value);
/// A list of two.
const Json::List& pair_in(const Json& value);

/// An object of the file, which must outlive it. Null stands for an absent key.
class Section {
 public:
  explicit Section(const Json& json);

  const Json& operator[](std::string_view key) const { return (*json_)[key]; }
  const Json& required(std::string_view key) const;
  const Span& span() const { return json_->span; }

  const std::string& type() const { return token_in(required("type")); }
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  /// One character.
  std::string character(std::string_view key) const;
  int64_t count(std::string_view key, int64_t fallback) const;
  /// The place of its value among the words. The first is the default.
  size_t choice(std::string_view key, const std::vector<std::string_view>& words) const;

  /// Refuses its type. `role` is such as "normalizer".
  Error unsupported(std::string_view role) const;

 private:
  const Json* json_;
};

/// None for null, the steps listed under `key` for a `Sequence`, and else the one step.
std::vector<Section> steps_in(const Json& json, std::string_view key);

}  // namespace dagweft::tokenizers
