#pragma once

#include <functional>

#include <dagweft/data/text/section.hpp>

namespace dagweft::tokenizers {

/// Rewrites a text before it is cut into words.
class Normalizer {
 public:
  /// Throws an Error if its result would have far more than `limit` bytes.
  using Step = std::function<std::string(std::string_view text, size_t limit)>;

  explicit Normalizer(const Json& json);

  std::string operator()(std::string_view text) const;

 private:
  std::vector<Step> steps_;
};

/// SentencePiece's table of replacements.
Normalizer::Step precompiled_step(const Section& section);

}  // namespace dagweft::tokenizers
