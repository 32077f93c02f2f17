#pragma once

#include <dagweft/runtime/batch.hpp>

namespace dagweft {

/// Which samples may share a batch, where they differ in length.
struct Batching {
  enum class Kind {
    as_they_come,  ///< All have one shape.
    buckets,       ///< No result depends on padding, so any may; like lengths waste least.
    own_size,      ///< The model sees padding, so a sample's own length decides how much it gets.
    equal,         ///< The model would read padding, so there is none.
  };

  Kind kind = Kind::as_they_come;
  std::string remark;  ///< For the user, on why lengths must be equal.
};

/// For programs that compute the graph's outputs.
Batching batching_for_outputs(const LoadedModel& loaded, const Graph& graph, const Dataset& data);
/// For programs that compute the network's loss, once that is masked, and its metrics.
Batching batching_for_loss(const LoadedModel& loaded, const Network& network, const Dataset& data);

/// One pass over some samples, in batches. Shuffling changes no batch's shape, so every epoch needs
/// the same programs.
class BatchPlan {
 public:
  /// With `avoid_lone_row`, a last batch of one row joins the batch before it. The data must
  /// outlive the plan. Until it is reordered, ragged batches come longest first.
  BatchPlan(const LoadedModel& loaded, const Dataset& data, Batching::Kind kind,
            std::vector<int64_t> samples, bool avoid_lone_row = false);

  int64_t size() const { return std::ssize(cuts_); }
  /// Valid until the plan is reordered.
  Batch operator[](int64_t place) const;
  /// One batch of each shape, the longest first.
  std::vector<Batch> shapes() const;
  /// The rows of the batches before that place.
  int64_t rows_before(int64_t place) const;

  /// Deals the samples and the batches anew. The order depends on nothing but the key.
  void shuffle(uint64_t key);
  /// Orders the batches by their first samples.
  void follow_samples();

 private:
  /// A stretch of `order_`.
  struct Cut {
    int64_t first;
    int64_t rows;
    size_t sizes;  ///< Its place in `sizes_`.
  };

  void group(const LoadedModel& loaded, Batching::Kind kind, bool avoid_lone_row);
  void cut(int64_t first, int64_t end, int64_t batch_size, bool avoid_lone_row);
  void arrange(const std::vector<int64_t>& places);
  Batch batch_of(const Cut& cut) const;

  const Dataset& data_;
  std::vector<int64_t> samples_;
  std::vector<int64_t> groups_;  ///< For each of `samples_`; empty if they all have one shape.
  std::vector<int64_t> group_starts_;  ///< In `order_`.
  std::vector<int64_t> order_;
  std::vector<Cut> cuts_;
  std::vector<int64_t> sequence_;  ///< Of the cuts.
  std::vector<DimensionSizes> sizes_;
};

}  // namespace dagweft
