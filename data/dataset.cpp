#include <dagweft/data/dataset.hpp>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/ragged.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

Dataset::Dataset(Contents contents, std::vector<int64_t> rows)
    : contents_(std::move(contents)), rows_(std::move(rows)) {}

void Dataset::read(std::string_view input, std::span<const int64_t> samples, void* destination,
                   std::optional<uint64_t> augmentation, const DimensionSizes* padded) const try {
  if (const auto computed = computed_.find(input); computed != computed_.end()) {
    return computed->second->read(samples, destination, augmentation);
  }
  const auto found = contents_.inputs.find(input);
  if (found == contents_.inputs.end()) throw Error(fmt::format("no data was read for `{}`", input));
  const Samples& source = *found->second;
  if (source.ragged()) {
    return read_padded(source, contents_.padded.find(input)->second, padded ? *padded : sizes(),
                       samples, destination, augmentation);
  }
  // In runs that fit on the stack, so that a training step allocates nothing, and in the nearest
  // cache, so that converting, augmenting and scaling make one trip to memory between them.
  constexpr int64_t cached_elements = 8192;
  std::array<int64_t, 64> rows;
  const size_t run = std::clamp<size_t>(cached_elements / source.size(), 1, rows.size());
  for (size_t first = 0; first < samples.size(); first += run) {
    const size_t count = std::min(run, samples.size() - first);
    for (size_t at = 0; at < count; ++at) rows[at] = rows_[samples[first + at]];
    source.read({rows.data(), count}, source.advance(destination, first), augmentation);
  }
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

void Dataset::read_padded(const Samples& source, const PaddedInput& input,
                          const DimensionSizes& sizes, std::span<const int64_t> samples,
                          void* destination, std::optional<uint64_t> augmentation) const {
  const Ragged& ragged = *source.ragged();
  const int64_t padded = input.length.fixed() ? input.length.size : sizes.at(input.length.name());
  auto* values = static_cast<int32_t*>(destination);
  for (const int64_t sample : samples) {
    const int64_t row = rows_[sample];
    source.read({&row, 1}, values, augmentation);
    pad_sample(source, ragged.lengths[row], padded, input.pad_bits, values);
    values += source.size() / source.shape()[ragged.axis] * padded;
  }
}

bool Dataset::is_augmented(std::string_view input) const {
  return has(input) && contents_.inputs.find(input)->second->is_augmented();
}

void Dataset::add_computed_input(const std::string& name, std::shared_ptr<const Samples> samples) {
  computed_[name] = std::move(samples);
}

int64_t Dataset::length(const std::string& dimension, int64_t sample) const {
  const auto found = contents_.ragged.find(dimension);
  if (found == contents_.ragged.end()) return sizes().at(dimension);
  return found->second->ragged()->lengths[rows_[sample]];
}

std::vector<std::string> Dataset::id_headings() const {
  std::vector<std::string> headings;
  headings.reserve(id_count());
  for (const IdColumn& column : contents_.ids) headings.push_back(column.heading);
  return headings;
}

std::optional<Dataset> Dataset::with_unseen_ids(bool unseen) const {
  if (!contents_.has_unseen_id) return std::nullopt;
  std::vector<int64_t> rows = rows_;
  std::erase_if(rows, [&](int64_t row) { return (*contents_.has_unseen_id)[row] != unseen; });
  if (rows.empty()) return std::nullopt;
  return Dataset(contents_, std::move(rows));
}

std::string_view Dataset::why_unanswerable(int64_t sample) const {
  const auto found = contents_.unanswerable.find(rows_[sample]);
  return found == contents_.unanswerable.end() ? std::string_view() : found->second;
}

uint64_t Dataset::fingerprint() const {
  uint64_t hash = hash_bytes(bytes_of(rows_));
  for (const auto& [name, samples] : contents_.inputs) {
    hash = hash_bytes(name, hash ^ samples->fingerprint());
  }
  return hash;
}

}  // namespace dagweft
