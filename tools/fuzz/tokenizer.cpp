// A `tokenizer.json`, which then encodes and decodes some texts and a part of itself.

#include <algorithm>

#include <dagweft/data/text/tokenizer.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/fuzz/support/harness.hpp>

void dagweft::fuzz::try_input(std::string_view input) {
  const Tokenizer tokenizer({"tokenizer.json", std::string(input)});
  const std::string own = tokenizers::repaired_utf8(input.substr(input.size() / 2, 200));
  const std::string_view texts[] = {"", "  The caf\u00E9's\tunseen abc X 12..\r\n", own,
                                    "e\u0301\u0323 \u4E2D\U0001F600 <mask> <s>[SEP]<|end|> "};
  for (const std::string_view text : texts) {
    despite_refusal([&] {
      const EncodedText encoded = tokenizer.encode(text, texts[1], 40);
      const auto is_id = [&](int32_t id) { return id >= 0 && id < tokenizer.size(); };
      require(std::ranges::all_of(encoded.ids, is_id), "each id is below the size");
      require(encoded.ids.size() <= 40, "truncation holds");
      require(encoded.ids.size() == encoded.type_ids.size(), "each token has a type");
      const std::string decoded = tokenizer.decode(tokenizer.encode_opening(text));
      require(tokenizers::valid_utf8_size(decoded) == decoded.size(), "decoding gives UTF-8");
    });
  }
}
