#pragma once

#include <functional>

#include <dagweft/data/text/section.hpp>

namespace dagweft::tokenizers {

/// Makes a text of tokens.
class Decoder {
 public:
  using Tokens = std::vector<std::string>;
  /// Throws an Error if a token would grow past `limit` bytes.
  using Step = std::function<void(Tokens& tokens, size_t limit)>;

  explicit Decoder(const Json& json);

  std::string operator()(Tokens tokens) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace dagweft::tokenizers
