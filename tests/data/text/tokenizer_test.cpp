#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/data/text/tokenizer.hpp>
#include <dagweft/data/text/unicode.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/json.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::testing {
namespace {

using TokenIds = std::vector<int32_t>;

/// One of the files beside this one. `changes` is the members that replace its own.
Tokenizer small_tokenizer(const std::string& name, const std::string& changes = "") {
  const std::string file = paths::checkout() + "/tests/data/text/" + name + ".json";
  Json json = parse_json({file, read_file(file)});
  const Json changed = parse_json({"changes", "{" + changes + "}"});
  for (const Member& member : changed.object()) json.object().set(member.key, member.value);
  return Tokenizer({"tokenizer.json", to_pretty_string(json)});
}

/// With a bar between them.
std::string tokens_of(const Tokenizer& tokenizer, std::string_view text) {
  std::string tokens;
  for (const int32_t id : tokenizer.encode(text).ids) {
    tokens.append(tokens.empty() ? "" : "|").append(tokenizer.token(id));
  }
  return tokens;
}

std::string fault_of(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int at = 0; at < count; ++at) result += text;
  return result;
}

TEST_CASE("tokenizer: WordPiece takes the longest pieces of normalized words") {
  const Tokenizer bert = small_tokenizer("word_piece");
  CHECK(tokens_of(bert, "The  CAF\u00C9's\tunseen!") == "[CLS]|the|cafe|'|s|un|##seen|!|[SEP]");
  CHECK(tokens_of(bert, "a\u4E2Da go\u200Bod") == "[CLS]|a|\u4E2D|a|good|[SEP]");
  CHECK(tokens_of(bert, "unseenx unseensssss") == "[CLS]|[UNK]|[UNK]|[SEP]");
  CHECK(tokens_of(bert, "a[SEP]a [sep]") == "[CLS]|a|[SEP]|a|[UNK]|[UNK]|[UNK]|[SEP]");
  CHECK(tokens_of(bert, "") == "[CLS]|[SEP]");
  CHECK(bert.decode(bert.encode("Unseen films, bad.").ids) == "unseen films, bad.");
  CHECK(bert.padding_id() == 1);
  CHECK(bert.is_control(3));
  CHECK(!bert.is_control(0));
}

TEST_CASE("tokenizer: byte-level BPE merges by rank, within words") {
  const Tokenizer gpt = small_tokenizer("byte_level");
  CHECK(tokens_of(gpt, "abc abc") == "a|bc|\u0120abc");
  CHECK(tokens_of(gpt, "aaa") == "aa|a");
  CHECK(tokens_of(gpt, "a   a's12\n") == "a|\u0120\u0120|\u0120a|'s|12|\u010A");
  CHECK(tokens_of(gpt, "\u00E9<|end|>") == "\u00C3\u00A9|<|end|>");
  CHECK(gpt.decode(gpt.encode(" \u00E9 ab.\n<|end|>").ids) == " \u00E9 ab.\n");
  CHECK(gpt.decode(TokenIds{*gpt.id_of("\u00C3"), 1, 999, -1}) == "\uFFFDa");
}

TEST_CASE("tokenizer: BPE spells unknown characters in bytes, and marks the parts of words") {
  const Tokenizer llama = small_tokenizer("byte_fallback");
  CHECK(tokens_of(llama, "ab \u00E9xy a") == "<s>|▁ab|▁|<0xC3>|<0xA9>|<unk>|▁a");
  CHECK(llama.decode(llama.encode("ab \u00E9\n").ids) == "ab \u00E9\n");
  CHECK(llama.encode_opening("a") == TokenIds{1, 9});
  CHECK(tokens_of(small_tokenizer("affixes"), "ab aab a xy") ==
        "ab</w>|aa|##b</w>|a</w>|<unk>|<unk>");
}

TEST_CASE("tokenizer: Unigram finds the likeliest cut") {
  const Tokenizer roberta = small_tokenizer("unigram");
  CHECK(tokens_of(roberta, "abc ab") == "<s>|▁a|bc|▁ab|</s>");
  CHECK(tokens_of(roberta, "X\tzzc A") == "<s>|▁ab|▁|<unk>|c|▁|<0x41>|</s>");
  CHECK(tokens_of(roberta, "a  <mask>") == "<s>|▁a|<mask>|</s>");
  CHECK(roberta.decode(roberta.encode("abc ab").ids) == "abc ab");
  CHECK(roberta.size() == 13);
}

TEST_CASE("tokenizer: a pair has type ids, and its longer text is cut first") {
  const Tokenizer bert = small_tokenizer("word_piece");
  const EncodedText whole = bert.encode("the film", "is");
  CHECK(whole.ids == TokenIds{2, 4, 6, 3, 7, 3});
  CHECK(whole.type_ids == TokenIds{0, 0, 0, 0, 1, 1});
  CHECK(!whole.is_truncated);
  CHECK(bert.encode("the film is good", "bad", 6).ids == TokenIds{2, 4, 6, 3, 9, 3});
  CHECK(bert.encode("a a a", "is is is", 6).ids == TokenIds{2, 5, 3, 7, 7, 3});
  CHECK(bert.encode("the film is", {}, 4).is_truncated);
  CHECK_MENTIONS(fault_of([&] { bert.encode("a", {}, 2); }), "no room", "2 special tokens");

  const Tokenizer second = small_tokenizer(
      "word_piece",
      R"("truncation": {"max_length": 9, "strategy": "OnlySecond", "direction": "Left"})");
  CHECK(second.max_length() == 9);
  CHECK(second.encode("a a a", "is good", 7).ids == TokenIds{2, 5, 5, 5, 3, 8, 3});
  CHECK(small_tokenizer("unigram").encode("a", "a").ids == TokenIds{0, 9, 2, 2, 9, 2});
}

TEST_CASE("tokenizer: each behavior of a split") {
  const std::pair<const char*, const char*> cases[] = {{"Removed", "_a|_b"},
                                                       {"Isolated", "_a|_.|_.|_b"},
                                                       {"MergedWithPrevious", "_a|.|_.|_b"},
                                                       {"MergedWithNext", "_a|_.|_.|b"},
                                                       {"Contiguous", "_a|_.|.|_b"}};
  for (const auto& [behavior, expected] : cases) {
    const std::string changes = fmt::format(R"(
      "pre_tokenizer": {{"type": "Sequence", "pretokenizers": [
        {{"type": "Punctuation", "behavior": "{}"}}, {{"type": "Metaspace", "replacement": "_"}}]}},
      "model": {{"vocab": {{"_": 1, "a": 2, "b": 3, ".": 4, "_a": 5, "_b": 6, "_.": 7}},
                 "merges": ["_ a", "_ b", "_ ."]}}, "added_tokens": [])",
                                            behavior);
    CHECK(tokens_of(small_tokenizer("byte_level", changes), "a..b") == std::string(expected));
  }
}

TEST_CASE("tokenizer: normal forms, and repairing UTF-8") {
  using namespace tokenizers;
  CHECK(in_normal_form("\u1E9B\u0323", NormalForm::nfc) == "\u1E9B\u0323");
  CHECK(in_normal_form("\u1E9B\u0323", NormalForm::nfd) == "\u017F\u0323\u0307");
  CHECK(in_normal_form("\u1E9B\u0323", NormalForm::nfkc) == "\u1E69");
  CHECK(in_normal_form("\uFB01\uAC01", NormalForm::nfkd) == "fi\u1100\u1161\u11A8");
  CHECK(repaired_utf8("a\xE2\x82 \xED\xA0\x80\xF0\x9F") == "a\uFFFD \uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST_CASE("tokenizer: many texts come out as each does alone, and a fault names its text") {
  const Tokenizer gpt = small_tokenizer("byte_level");
  std::vector<std::string> texts(500);
  for (size_t at = 0; at < 20 * texts.size(); ++at) {
    texts[at / 20] += "abc s'1\n"[static_cast<int>(random_uniform(7, at) * 8)];
  }
  std::vector<std::string_view> views(texts.begin(), texts.end());
  const std::vector<EncodedText> all = gpt.encode_all(views, {}, 0, 4);
  for (size_t at = 0; at < texts.size(); ++at) {
    CHECK(all[at].ids == gpt.encode(texts[at]).ids);
    CHECK(gpt.decode(all[at].ids) == texts[at]);
  }
  views[300] = "a\n\xFF";
  CHECK_MENTIONS(fault_of([&] { gpt.encode_all(views, {}, 0, 4); }), "text 300: line 2", "UTF-8");
}

TEST_CASE("tokenizer: what is damaged or not supported is refused by name") {
  const std::pair<std::string, std::string> cases[] = {
      {R"("normalizer": {"type": "Nmt"})", "the normalizer `Nmt` is not supported"},
      {R"("pre_tokenizer": {"type": "UnicodeScripts"})", "pre-tokenizer `UnicodeScripts`"},
      {R"("post_processor": {"type": "Other"})", "post-processor `Other`"},
      {R"("decoder": {"type": "CTC"})", "decoder `CTC`"},
      {R"("model": {"type": "WordLevel", "vocab": {"a": 0}})", "model `WordLevel`"},
      {R"("model": {"vocab": {"a": 0}, "merges": [], "dropout": 0.1})", "`dropout`"},
      {R"("model": {"vocab": {"a": 0}, "merges": ["a a"]})", "lacks `aa`"},
      {R"("model": {"vocab": {"a": 4194304}, "merges": []})", "an id from 0 to 4194303"},
      {R"("model": {"vocab": [["a", 0]], "unk_id": 1})", "`unk_id`"},
      {R"("model": {"vocab": [["a"]]})", "a list of two"},
      {R"("model": {"vocab": []})", "no tokens"},
      {R"("model": 3)", "not a tokenizer"},
      {R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAAAA"})", "damaged"},
      {R"("pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}})", "parenthesis"},
      {R"("pre_tokenizer": {"type": "Split", "pattern": {"Regex": "a{2}+"}})", "`}+`"},
      {R"("pre_tokenizer": {"type": "Punctuation", "behavior": "Up"})", "`Isolated`"},
      {R"("post_processor": {"type": "TemplateProcessing", "single": []})", "its texts once"},
      {R"("added_tokens": [{"content": ")" + repeated("a", 4097) + "\"}]", "limit of 4096 bytes"},
      {R"("normalizer": {"type": "Sequence", "normalizers": [)" +
           repeated(R"({"type": "NFC"},)", 64) + R"({"type": "NFC"}]})",
       "limit of 64 steps"}};
  for (const auto& [changes, message] : cases) {
    CHECK_MENTIONS(fault_of([&] { small_tokenizer("byte_level", changes); }), message);
  }
}

TEST_CASE("tokenizer: a hostile file cannot make encoding take long") {
  const Tokenizer slow = small_tokenizer(
      "byte_level", R"("pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a|aa)+\\d"}})");
  CHECK_MENTIONS(fault_of([&] { slow.encode(repeated("a", 200)); }), "tokenizer.json:", "limit");

  const std::string doubling =
      R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"})";
  const Tokenizer growing =
      small_tokenizer("byte_level", R"("normalizer": {"type": "Sequence", "normalizers": [)" +
                                        repeated(doubling + ",", 60) + doubling + "]}");
  CHECK_MENTIONS(fault_of([&] { growing.encode("a"); }), "64 times as long");

  // Each would take minutes in quadratic time.
  const std::string marks = "a" + repeated("\u0301\u0323", 100'000);
  CHECK(tokens_of(small_tokenizer("word_piece"), marks) == "[CLS]|a|[SEP]");
  CHECK(small_tokenizer("byte_level").encode(repeated("a", 200'000)).ids.size() == 100'000);
}

}  // namespace
}  // namespace dagweft::testing
