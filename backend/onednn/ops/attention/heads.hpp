#pragma once

#include <optional>

#include <dagweft/backend/onednn/kernel.hpp>
#include <dagweft/backend/onednn/kernels/masked_softmax.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>

// What the two kernels of attention share. As in FlashAttention, both take a band of queries at a
// time, so the scores never leave the cache and are never stored: backward computes them again.
// Scores have a row for each key. The kernels differ in what the lanes of a vector are.

namespace dagweft::onednn {

/// Elements from one sample, head and time to the next.
struct HeadStrides {
  int64_t sample;
  int64_t head;
  int64_t time;
  int64_t group = 1;  ///< So many neighbouring heads start at one place.
};

/// An operand [batch, time, heads / group * width], where `heads` are those of the queries.
struct Headed {
  int64_t times;
  int64_t width;
  int64_t heads;
  int64_t group = 1;

  int64_t row() const { return heads / group * width; }
  HeadStrides strides() const { return {times * row(), width, row(), group}; }
  /// Each head has a gradient of its own, so that no two threads add to one.
  Headed gradient() const { return {times, width, heads}; }
};

struct Attention {
  /// In forward, the result has the slot that its gradient has in backward.
  enum Operand : size_t { queries, keys, values, results, query_grads, key_grads, value_grads };

  struct Mask {
    size_t operand;
    HeadStrides strides;
    bool per_key;
  };
  struct Dropout {
    size_t step_operand;
    double p;
    uint64_t key;
    int64_t first;  ///< The place of the first draw.
  };

  bool forward;
  bool causal;
  float scale;
  Headed query;
  Headed key;
  Headed value;
  Headed result;
  std::optional<Mask> mask;
  std::optional<Dropout> dropout;
  /// Whether a row of the task is one head, and all operands are whole. Otherwise it is some
  /// samples.
  bool by_heads = false;
  int64_t heads_per_row = 1;

  /// The heads of a slice, counted through the samples from the start of its operands.
  Range heads_of(const Slice& slice) const {
    return {by_heads ? slice.first : 0, slice.rows * heads_per_row};
  }
  /// How many keys any of those queries sees.
  int64_t keys_seen(Range band) const {
    return causal ? std::min(band.end(), key.times) : key.times;
  }
};

/// The heads in the lanes of a vector. Lanes that are left over repeat the last head or query.
class HeadLanes {
 public:
  /// With one head, the lanes are successive queries. Otherwise they are one query of each head.
  HeadLanes(const Attention& attention, Range heads, bool across_queries);

  bool across_queries() const { return across_queries_; }
  int64_t start(const HeadStrides& strides, int64_t lane = 0) const {
    return sample_[lane] * strides.sample +
           (strides.group == 1 ? head_[lane] : head_[lane] / strides.group) * strides.head;
  }
  LaneOffsets offsets(const HeadStrides& strides, int64_t query = 0) const;

 private:
  bool across_queries_;
  int64_t last_query_;
  LaneOffsets sample_;
  LaneOffsets head_;
};

/// Applies the softmax, with its masks and dropout, to the scores of some heads.
class BandSoftmax {
 public:
  /// `mask` is scratch memory for `mask_words`.
  BandSoftmax(const Attention& attention, const Slice& slice, const HeadLanes& heads,
              int64_t stride, float* mask);

  static int64_t mask_words(const Attention& attention);

  /// Bands must come in order. `gradient` is null in forward.
  void apply(Range band, float* scores, float* gradient);

 private:
  void gather_mask(int64_t query);

  const Attention& attention_;
  const Slice& slice_;
  const HeadLanes& heads_;
  int64_t lanes_;
  float* mask_;
  ScoreColumn column_;
};

/// One head at a time, with queries in the lanes.
Kernel attention_across_queries(const Attention& attention, Factor factor);
/// A head in each lane. Lengths and widths then waste no lanes, however small they are.
Kernel attention_across_heads(const Attention& attention);

}  // namespace dagweft::onednn
