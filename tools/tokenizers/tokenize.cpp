// dagweft_tokenize TOKENIZER TEXTS PAIRS MAX_LENGTH THREADS, for compare.py.
//
// Byte 0xFF, which UTF-8 never has, ends each text. If PAIRS is 1, the second half of them pair
// with the first. It prints its times, and then for each text the ids, the type ids and the decoded
// text, each ended in the same way.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include <dagweft/data/text/tokenizer.hpp>
#include <dagweft/support/file.hpp>

namespace {

std::vector<std::string_view> texts_in(std::string_view file) {
  std::vector<std::string_view> texts;
  for (size_t end = 0; (end = file.find('\xFF')) != std::string_view::npos;) {
    texts.push_back(file.substr(0, end));
    file.remove_prefix(end + 1);
  }
  return texts;
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 6) return 2;
  const std::string file = dagweft::read_file(words[2]);
  const std::vector<std::string_view> texts = texts_in(file);
  const size_t firsts = std::stoi(words[3]) == 1 ? texts.size() / 2 : texts.size();

  const double start = now();
  const dagweft::Tokenizer tokenizer({words[1], dagweft::read_file(words[1])});
  const double loaded = now();
  const auto all =
      tokenizer.encode_all(std::span(texts).first(firsts), std::span(texts).subspan(firsts),
                           std::stoll(words[4]), std::stoi(words[5]));
  fmt::print("{} {}{}", loaded - start, now() - loaded, '\xFF');

  for (const dagweft::EncodedText& encoded : all) {
    fmt::print("{1}{0}{2}{0}{3}{0}", '\xFF', fmt::join(encoded.ids, " "),
               fmt::join(encoded.type_ids, " "), tokenizer.decode(encoded.ids));
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
