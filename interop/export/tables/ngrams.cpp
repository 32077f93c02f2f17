#include <dagweft/interop/export/tables/ngrams.hpp>

#include <dagweft/data/text/ngrams.hpp>
#include <dagweft/interop/export/tables/characters.hpp>
#include <dagweft/interop/export/tables/xxh3.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The start and the end of a text are this word.
constexpr int64_t end_of_text = ' ';

/// `words` numbers the word of each byte, from 0.
ByteSpans spans_of_words(const OnnxValue& bytes, const OnnxValue& words) {
  const OnnxValue starts = places_of(words > previous(words, -1));
  const OnnxValue ends = concat({slice(starts, 0, 1, INT64_MAX), length_of(bytes, 0)}, 0);
  const OnnxValue lengths = ends - starts;
  const OnnxValue is_digit = bytes >= int64_t{'0'} && bytes <= int64_t{'9'};
  const OnnxValue digits_so_far = take(running_count(is_digit), ends - 1);
  const OnnxValue is_long_number =
      equal(digits_so_far - previous(digits_so_far, 0), lengths) && lengths > most_digits_in_word;
  return {where(take(is_long_number, words), int64_t{'0'}, bytes), starts, lengths};
}

/// Those of `split_into_words` for all the texts, with an `end_of_text` before and after each.
ByteSpans words_of(const OnnxValue& texts) {
  const auto number_of = [](CharacterRole role) { return static_cast<int64_t>(role); };
  const OnnxValue characters = normal_characters(texts);
  const OnnxValue is_end = equal(characters, 0);
  const OnnxValue roles =
      where(is_end, number_of(CharacterRole::alone), character_roles(characters));
  const OnnxValue is_kept = ~equal(roles, number_of(CharacterRole::space));
  const OnnxValue goes_on = equal(roles, number_of(CharacterRole::letter)) &&
                            equal(roles, previous(roles, number_of(CharacterRole::space)));
  const OnnxValue words = running_count(compress(~goes_on, is_kept)) - 1;
  const Expansion lowered =
      in_lower_case(compress(where(is_end, end_of_text, characters), is_kept));
  const Expansion bytes = utf8_bytes(lowered.values);
  return spans_of_words(bytes.values, take(words, take(lowered.sources, bytes.sources)));
}

/// A row for each text, with the hashes of its runs of one word, then of two, and so on. A place
/// that has none holds 0.
OnnxValue hashes_of_runs(const ByteSpans& words, int64_t longest) {
  const OnnxValue ends =
      reshape(places_of(equal(take(words.bytes, words.starts), end_of_text)), {-1, 2});
  const OnnxValue first = slice(ends, 1, 0, 1);
  const OnnxValue last = slice(ends, 1, 1, 2) - first;
  const OnnxValue places = count_to(call("ReduceMax", {last}) + 1);
  const OnnxValue word = first + minimum(places, last);
  OnnxValues grids;
  // For each word, the hash of the run that ends with it.
  OnnxValue runs = full_like(words.starts, 0);
  for (int64_t length = 1; length <= longest; ++length) {
    runs = xxh3(words, previous(runs, 0));
    const OnnxValue is_run = length == 1 ? places > 0 && places < last
                                         : places >= length - 1 && places <= last && last > 1;
    grids.push_back(where(is_run, take(runs, word), 0));
  }
  return concat(grids, 1);
}

/// Whether each is the first of its value in its row, and not 0.
OnnxValue is_first_in_row(const OnnxValue& hashes) {
  const OnnxValues sorted = sorted_with_places(hashes);
  const OnnxValue before = call("Pad", {sorted[0], hashes.builder->integers({0, 1, 0, -1})});
  const OnnxValue is_first = ~(equal(sorted[0], before) || equal(sorted[0], 0));
  return put(is_first, sorted[1], is_first);
}

OnnxValue rows_of_texts(const OnnxValue& texts, const OnnxValue& zeros, int64_t longest,
                        int64_t buckets, int64_t room) {
  const OnnxValue hashes = hashes_of_runs(words_of(texts), longest);
  const OnnxValue is_new = is_first_in_row(hashes);
  const OnnxValue places = running_count(is_new) - 1;
  const OnnxValue is_kept = is_new && places < room;
  const OnnxValue rows = as_integers(cast(hashes, ElementType::uint64) %
                                     cast(texts.builder->integer(buckets), ElementType::uint64));
  return call("ScatterElements", {zeros, where(is_kept, places, 0), where(is_kept, rows + 1, 0)},
              {{"axis", 1}, {"reduction", "add"}});
}

}  // namespace

OnnxValue ngram_rows(const OnnxValue& texts, int64_t longest, int64_t buckets, int64_t room) {
  const OnnxValue zeros =
      full(concat({length_of(texts, 0), texts.builder->integers({room})}, 0), 0);
  return if_any(~equal(texts, ""), zeros,
                [&] { return rows_of_texts(texts, zeros, longest, buckets, room); });
}

}  // namespace dagweft::interop::exporter
