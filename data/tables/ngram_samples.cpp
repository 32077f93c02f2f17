#include <dagweft/data/tables/ngram_samples.hpp>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/encoded_rows.hpp>
#include <dagweft/data/text/ngrams.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {

int64_t ngram_buckets(const InputSpec& input) {
  if (input.dtype != DType::int32 || input.shape.size() != 1 || !input.shape[0].fixed()) {
    throw input.mismatch("`ngrams` gives int32 [batch, n], for a fixed n", {},
                         R"(write {"shape": ["batch", 64], "dtype": "int32"})");
  }
  const int64_t rows = input.index_count(0).value_or(0);
  if (rows >= 2) return rows - 1;
  throw Error(
      Code::data_mismatch,
      fmt::format("the n-grams of `{}` need an `embedding` of two rows or more", input.name),
      input["ngrams"].span, "they are hashed to its rows, and row 0 stands for none");
}

SharedSamples ngram_samples(const InputSpec& input, const std::vector<std::string_view>& texts,
                            int threads) {
  constexpr int64_t rows_in_a_job = 256;
  const int64_t buckets = ngram_buckets(input);
  const int64_t room = input.shape[0].size;
  const int64_t rows = std::ssize(texts);
  const auto encoded =
      std::make_shared<EncodedRows>(Sizes{room}, std::vector<SlotRun>{{room, 0}}, rows);
  run_jobs((rows + rows_in_a_job - 1) / rows_in_a_job, threads, [&](int64_t job) {
    for (int64_t row = job * rows_in_a_job; row < std::min(rows, (job + 1) * rows_in_a_job);
         ++row) {
      std::vector<uint64_t> hashes;
      if (!means_missing(texts[row], false))
        hashes = hashed_ngrams(texts[row], input["ngrams"].integer());
      int32_t* slots = encoded->slots_of(row);
      for (int64_t at = 0; at < room; ++at)
        slots[at] = at < std::ssize(hashes) ? static_cast<int32_t>(1 + hashes[at] % buckets) : 0;
    }
  });
  return encoded;
}

}  // namespace dagweft
