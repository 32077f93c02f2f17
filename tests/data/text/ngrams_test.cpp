#include <doctest/doctest.h>

#include <dagweft/data/text/ngrams.hpp>

namespace dagweft {
namespace {

TEST_CASE("n-grams: words are split at spaces, marks and each character of Chinese") {
  CHECK(split_into_words(" Don't  PAY\t$120000, Émile 好吃") ==
        std::vector<std::string>{"don", "'", "t", "pay", "$", "000000", ",", "émile", "好", "吃"});
}

TEST_CASE("n-grams: each counts once, and the ends of the text count in pairs") {
  CHECK(hashed_ngrams("a b a b", 1).size() == 2);
  CHECK(hashed_ngrams("a b a b", 2).size() == 6);
  CHECK(hashed_ngrams("  ", 2).empty());
}

TEST_CASE("n-grams: the hashes that stored weights rest on stay as they are") {
  // XXH3 of each word, seeded with the hash of the words before it.
  CHECK(hashed_ngrams("Hello", 2) ==
        std::vector<uint64_t>{0x9555e8555c62dcfd, 0xba152a39d373a28d, 0x6055d39a984de1f6});
}

}  // namespace
}  // namespace dagweft
