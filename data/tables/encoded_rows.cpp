#include <dagweft/data/tables/encoded_rows.hpp>

#include <algorithm>
#include <bit>

#include <dagweft/data/files.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {

EncodedRows::EncodedRows(Sizes shape, std::vector<SlotRun> runs, int64_t rows)
    : Samples(std::move(shape)), runs_(std::move(runs)), rows_(rows) {
  for (const SlotRun& run : runs_) slots_ += run.slots;
  stored_ = std::make_unique_for_overwrite<int32_t[]>(rows * slots_);
}

void EncodedRows::hide_at_random(std::vector<EmbeddedElement> elements, double rate,
                                 uint64_t stream) {
  hidden_ = std::move(elements);
  hidden_rate_ = rate;
  stream_ = stream;
}

void EncodedRows::read(Rows rows, void* destination, AugmentationKey key) const {
  for (const int64_t row : rows) prefetch_row(slots_of(row), slots_ * size_of(DType::int32));
  auto* out = static_cast<int32_t*>(destination);
  for (const int64_t row : rows) {
    const int32_t* slot = slots_of(row);
    for (const SlotRun& run : runs_) {
      if (run.one_hot == 0) {
        std::copy_n(slot, run.slots, out);
      } else {
        std::fill_n(out, run.one_hot, 0);
        if (*slot >= 0) {
          out[*slot] = std::bit_cast<int32_t>(1.0F);
        } else {
          std::ranges::transform(run.fill, out, [](float x) { return std::bit_cast<int32_t>(x); });
        }
      }
      out += run.one_hot == 0 ? run.slots : run.one_hot;
      slot += run.slots;
    }
  }
  if (key && !hidden_.empty()) hide(rows, static_cast<int32_t*>(destination), *key);
}

void EncodedRows::hide(Rows rows, int32_t* values, uint64_t key) const {
  for (const int64_t row : rows) {
    const uint64_t row_key = derive_key(derive_key(key, stream_), row);
    for (const auto& [element, unknown] : hidden_) {
      if (random_uniform(row_key, element) < hidden_rate_) values[element] = unknown;
    }
    values += size();
  }
}

uint64_t EncodedRows::fingerprint() const {
  return hash_bytes(bytes_of(std::span(stored_.get(), rows_ * slots_)));
}

}  // namespace dagweft
