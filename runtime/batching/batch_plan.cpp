#include <dagweft/runtime/batching/batch_plan.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include <dagweft/data/allowed_sizes.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/runtime/batching/buckets.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/batching/padding_reads.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

using Kind = Batching::Kind;
/// From a length to the size that it is padded to.
using SizeMap = std::map<int64_t, int64_t>;

constexpr int64_t most_buckets = 12;
constexpr int64_t most_buckets_of_several_dimensions = 4;

/// Throws the Error of the node that needs another size.
void refuse_length(const LoadedModel& loaded, const std::string& dimension, int64_t length) try {
  loaded.build(Mode::inference, 1, {{dimension, length}});
} catch (const Error& error) {
  Diagnostics faults = error.diagnostics();
  faults[0].notes.emplace_back("that is the length of a sample");
  if (AllowedSizes(loaded.network(), dimension).at_least(length) > length) {
    faults[0].help = "to pad samples to sizes that fit, set `data.padding` to \"always\"";
  }
  throw Error(std::move(faults));
}

/// Rounding never passes a size at which the model is known to work, since a table of positions may
/// end there without any constraint that says so.
SizeMap rounded_sizes(const LoadedModel& loaded, const std::string& dimension, Kind kind,
                      const std::vector<int64_t>& lengths) {
  const AllowedSizes allowed(loaded.network(), dimension);
  const DimensionSizes& fitted = loaded.fitted().sizes;
  const int64_t trained = fitted.contains(dimension) ? fitted.at(dimension) : 0;
  const int64_t beyond = kind == Kind::buckets ? std::ranges::max(lengths) : INT64_MAX;
  SizeMap sizes;
  for (const int64_t length : lengths) {
    if (sizes.contains(length)) continue;
    const int64_t rounded = rounded_length(length, kind == Kind::buckets ? 8 : 4);
    const int64_t wish = std::min(rounded, length <= trained ? trained : beyond);
    sizes[length] = kind == Kind::equal ? length : allowed.at_least(length, wish);
    if (!allowed.contains(sizes[length])) refuse_length(loaded, dimension, length);
  }
  return sizes;
}

/// Raises each size to its bucket.
void merge_into_buckets(std::vector<int64_t> lengths, int64_t batch_size, int64_t most,
                        SizeMap& sizes) {
  std::ranges::sort(lengths);
  std::map<int64_t, int64_t> batches;
  for (int64_t first = 0; first < std::ssize(lengths); first += batch_size) {
    ++batches[sizes.at(lengths[std::min(first + batch_size, std::ssize(lengths)) - 1])];
  }
  const std::vector<int64_t> buckets = choose_buckets(batches, most);
  for (int64_t& size : std::views::values(sizes)) size = *std::ranges::lower_bound(buckets, size);
}

/// For each sample, its size in each ragged dimension.
std::vector<Sizes> padded_sizes(const LoadedModel& loaded, const Dataset& data, Kind kind,
                                const std::vector<int64_t>& samples) {
  const DimensionNames& dimensions = data.padding().dimensions;
  std::vector<Sizes> padded(samples.size());
  for (const std::string& dimension : dimensions) {
    std::vector<int64_t> lengths;
    lengths.reserve(samples.size());
    for (const int64_t sample : samples) lengths.push_back(data.length(dimension, sample));
    SizeMap sizes = rounded_sizes(loaded, dimension, kind, lengths);
    if (kind == Kind::buckets) {
      merge_into_buckets(lengths, loaded.batch_size(),
                         dimensions.size() == 1 ? most_buckets : most_buckets_of_several_dimensions,
                         sizes);
    }
    for (size_t at = 0; at < samples.size(); ++at) padded[at].push_back(sizes.at(lengths[at]));
  }
  return padded;
}

bool lengths_differ(const Dataset& data) {
  return std::ranges::any_of(data.padding().dimensions, [&](const std::string& dimension) {
    return std::ranges::any_of(std::views::iota(int64_t{1}, data.size()), [&](int64_t sample) {
      return data.length(dimension, sample) != data.length(dimension, 0);
    });
  });
}

/// For programs that compute those values of the graph.
Batching choose_batching(const LoadedModel& loaded, const Dataset& data, const Graph& graph,
                         const std::vector<Value>& results) {
  if (data.padding().dimensions.empty()) return {};
  if (loaded.network().data["padding"] == Json("always")) return {Kind::own_size};
  const Node* const reader = first_reader_of_padding(graph, results, data.padding());
  if (!reader) return {Kind::buckets};
  if (!lengths_differ(data)) return {Kind::equal};
  return {Kind::equal,
          fmt::format("`{}` would read padding as data, so each batch has samples of one length, "
                      "which is slower; give it a mask or lengths, or set `data.padding` to "
                      "\"always\"",
                      reader->provenance.origin->path)};
}

}  // namespace

Batching batching_for_outputs(const LoadedModel& loaded, const Graph& graph, const Dataset& data) {
  std::vector<Value> results;
  results.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) results.push_back(output.value);
  return choose_batching(loaded, data, graph, results);
}

Batching batching_for_loss(const LoadedModel& loaded, const Network& network, const Dataset& data) {
  if (data.padding().dimensions.empty()) return {};
  Network masked = network;
  LengthMasks masks(masked.graph, data.varying());
  mask_loss(masked, masks);
  std::vector<Value> results = {masked.loss.value().value};
  for (const Update& update : masked.graph.updates) results.push_back(update.value);
  return choose_batching(loaded, data, masked.graph, results);
}

BatchPlan::BatchPlan(const LoadedModel& loaded, const Dataset& data, Batching::Kind kind,
                     std::vector<int64_t> samples, bool avoid_lone_row)
    : data_(data), samples_(std::move(samples)), order_(samples_) {
  if (kind == Kind::as_they_come || samples_.empty()) {
    cut(0, std::ssize(samples_), loaded.batch_size(), avoid_lone_row);
  } else {
    group(loaded, kind, avoid_lone_row);
    arrange(axis_range(0, std::ssize(samples_)));
  }
  sequence_ = axis_range(0, size());
  if (!groups_.empty()) std::ranges::reverse(sequence_);
}

// Samples of the same padded sizes form a group, and groups lie in `order_` from short to long.
// Under `buckets`, what is left of a group fills up a batch of the next, so only one batch is
// short.
void BatchPlan::group(const LoadedModel& loaded, Batching::Kind kind, bool avoid_lone_row) {
  const std::vector<Sizes> padded = padded_sizes(loaded, data_, kind, samples_);
  std::map<Sizes, int64_t> tally;
  for (const Sizes& sizes : padded) ++tally[sizes];
  std::vector<Sizes> group_sizes;
  int64_t end = 0;
  for (const auto& [sizes, count] : tally) {
    group_sizes.push_back(sizes);
    group_starts_.push_back(end);
    if (kind != Kind::buckets) cut(end, end + count, loaded.batch_size(), avoid_lone_row);
    end += count;
  }
  if (kind == Kind::buckets) cut(0, end, loaded.batch_size(), avoid_lone_row);
  for (const Sizes& sizes : padded) {
    groups_.push_back(std::ranges::lower_bound(group_sizes, sizes) - group_sizes.begin());
  }

  for (Cut& batch : cuts_) {
    const auto group_at = [&](int64_t place) {
      return std::ranges::upper_bound(group_starts_, place) - group_starts_.begin() - 1;
    };
    DimensionSizes sizes = data_.sizes();
    for (size_t index = 0; const std::string& dimension : data_.padding().dimensions) {
      int64_t& size = sizes[dimension] = 0;
      for (int64_t at = group_at(batch.first); at <= group_at(batch.first + batch.rows - 1); ++at) {
        size = std::max(size, group_sizes[at][index]);
      }
      ++index;
    }
    if (sizes_.empty() || sizes_.back() != sizes) sizes_.push_back(std::move(sizes));
    batch.sizes = sizes_.size() - 1;
  }
}

void BatchPlan::cut(int64_t first, int64_t end, int64_t batch_size, bool avoid_lone_row) {
  while (first < end) {
    const bool takes_lone_row = avoid_lone_row && batch_size > 1 && end - first == batch_size + 1;
    const int64_t rows = std::min(batch_size + (takes_lone_row ? 1 : 0), end - first);
    cuts_.push_back({first, rows, 0});
    first += rows;
  }
}

/// Puts the samples at those places into their groups, in that order.
void BatchPlan::arrange(const std::vector<int64_t>& places) {
  std::vector<int64_t> next = groups_.empty() ? std::vector<int64_t>{0} : group_starts_;
  for (const int64_t place : places) {
    order_[next[groups_.empty() ? 0 : groups_[place]]++] = samples_[place];
  }
}

Batch BatchPlan::batch_of(const Cut& cut) const {
  return {.data = data_,
          .samples = std::span(order_).subspan(cut.first, cut.rows),
          .padded = sizes_.empty() ? nullptr : &sizes_[cut.sizes]};
}

Batch BatchPlan::operator[](int64_t place) const { return batch_of(cuts_[sequence_[place]]); }

std::vector<Batch> BatchPlan::shapes() const {
  // By the sizes in descending order, and then as they were cut.
  std::map<size_t, std::vector<Batch>, std::greater<>> by_sizes;
  for (const Cut& cut : cuts_) {
    std::vector<Batch>& found = by_sizes[cut.sizes];
    if (std::ranges::count(found, cut.rows, &Batch::rows) == 0) found.push_back(batch_of(cut));
  }
  std::vector<Batch> shapes;
  for (const Batch& batch : by_sizes | std::views::values | std::views::join) {
    shapes.push_back(batch);
  }
  return shapes;
}

int64_t BatchPlan::rows_before(int64_t place) const {
  int64_t rows = 0;
  for (const int64_t index : std::span(sequence_).first(place)) rows += cuts_[index].rows;
  return rows;
}

void BatchPlan::shuffle(uint64_t key) {
  arrange(shuffled(std::ssize(samples_), key));
  if (!groups_.empty()) sequence_ = shuffled(size(), derive_key(key, "batches"));
}

void BatchPlan::follow_samples() {
  std::ranges::sort(sequence_, {}, [&](int64_t index) { return order_[cuts_[index].first]; });
}

}  // namespace dagweft
