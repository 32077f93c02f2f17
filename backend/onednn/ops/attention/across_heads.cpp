#include <algorithm>

#include <dagweft/backend/onednn/ops/attention/heads.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

// Attention with a head in each lane. Operands are transposed to [time, width] of vectors, and the
// products then treat a vector as one number.

namespace dagweft::onednn {
namespace {

class AcrossHeads {
 public:
  explicit AcrossHeads(const Attention& attention)
      : a_(attention),
        lanes_(vector_lanes()),
        shapes_{a_.query,           a_.key, a_.value, a_.result, a_.query, a_.key.gradient(),
                a_.value.gradient()} {
    constexpr int64_t band_queries = 16;
    bands_ = divide(a_.query.times, 4, (a_.query.times + band_queries - 1) / band_queries);
    stride_ = staggered(std::ranges::max(bands_, {}, &Range::count).count * lanes_);
    for (const Headed& shape : std::span(shapes_).first(a_.forward ? 4 : 7))
      operands_.push_back(scratch_.reserve(shape.times * shape.width * lanes_));
    scores_ = scratch_.reserve(a_.key.times * stride_);
    gradient_ = scratch_.reserve(a_.forward ? 0 : a_.key.times * stride_);
    mask_ = scratch_.reserve(BandSoftmax::mask_words(a_));
  }

  int64_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Slice& slice) const {
    const Range all = a_.heads_of(slice);
    const size_t inputs = a_.forward ? Attention::results : Attention::query_grads;
    for (int64_t first = all.first; first < all.end(); first += lanes_) {
      const HeadLanes heads(a_, {first, std::min(lanes_, all.end() - first)}, false);
      for (size_t operand = 0; operand < inputs; ++operand) {
        gather_lanes(runs_of(operand), heads.offsets(shapes_[operand].strides()),
                     slice.floats(operand), operands_[operand].in(slice));
      }
      BandSoftmax softmax(a_, slice, heads, stride_, mask_.in(slice));
      a_.forward ? forward(slice, softmax) : backward(slice, softmax);
      for (size_t operand = inputs; operand < operands_.size(); ++operand) {
        scatter_lanes(runs_of(operand), heads.offsets(shapes_[operand].strides()),
                      operands_[operand].in(slice), slice.floats(operand));
      }
    }
  }

 private:
  using enum Attention::Operand;

  /// The vectors of an operand, from some time on.
  struct Rows {
    float* first;
    int64_t stride;
  };

  LaneRuns runs_of(size_t operand) const {
    const Headed& shape = shapes_[operand];
    return {shape.times, shape.width, shape.row(), lanes_};
  }

  Rows rows(const Slice& slice, size_t operand, int64_t time = 0) const {
    const int64_t stride = shapes_[operand].width * lanes_;
    return {operands_[operand].in(slice) + time * stride, stride};
  }

  /// The dot product of each key's row with each query's.
  void score(Range band, Rows of_keys, Rows of_queries, float* scores) const {
    multiply_panels({Factor::vector,
                     a_.keys_seen(band),
                     of_keys.stride / lanes_,
                     band.count * lanes_,
                     {of_keys.first, of_keys.stride, lanes_},
                     {of_queries.first, lanes_, of_queries.stride},
                     {scores, stride_}});
  }

  /// For each query, the sum of the keys' rows, weighted by its scores.
  void mix(Range band, const float* scores, Rows of_keys, Rows result) const {
    multiply_panels({Factor::vector,
                     band.count,
                     a_.keys_seen(band),
                     result.stride,
                     {scores, lanes_, stride_},
                     {of_keys.first, of_keys.stride, lanes_},
                     {result.first, result.stride}});
  }

  /// For each key, the sum of the queries' rows, weighted by its scores, over all bands so far.
  void collect(Range band, const float* scores, Rows of_queries, Rows result) const {
    const int64_t seen = a_.keys_seen(band);
    multiply_panels({Factor::vector,
                     seen,
                     band.count,
                     result.stride,
                     {scores, stride_, lanes_},
                     {of_queries.first, of_queries.stride, lanes_},
                     {result.first, result.stride},
                     band.first > 0});
    if (band.first == 0)
      fill(result.first + seen * result.stride, (a_.key.times - seen) * result.stride, 0);
  }

  void forward(const Slice& slice, BandSoftmax& softmax) const {
    float* weights = scores_.in(slice);
    for (const Range band : bands_) {
      score(band, rows(slice, keys), rows(slice, queries, band.first), weights);
      softmax.apply(band, weights, nullptr);
      mix(band, weights, rows(slice, values), rows(slice, results, band.first));
    }
  }

  void backward(const Slice& slice, BandSoftmax& softmax) const {
    float* weights = scores_.in(slice);
    float* gradient = gradient_.in(slice);
    for (const Range band : bands_) {
      const Rows query = rows(slice, queries, band.first);
      const Rows upstream = rows(slice, results, band.first);
      score(band, rows(slice, keys), query, weights);
      score(band, rows(slice, values), upstream, gradient);
      softmax.apply(band, weights, gradient);
      collect(band, weights, upstream, rows(slice, value_grads));
      collect(band, gradient, query, rows(slice, key_grads));
      mix(band, gradient, rows(slice, keys), rows(slice, query_grads, band.first));
    }
  }

  Attention a_;
  int64_t lanes_;
  std::array<Headed, 7> shapes_;  ///< Of each operand.
  std::vector<Range> bands_;
  int64_t stride_;  ///< Of the scores.
  Scratch scratch_;
  std::vector<Scratch::Part> operands_;
  Scratch::Part scores_;
  Scratch::Part gradient_;
  Scratch::Part mask_;
};

}  // namespace

Kernel attention_across_heads(const Attention& attention) {
  const AcrossHeads kernel(attention);
  return {kernel, kernel.scratch_bytes(), "highway:heads"};
}

}  // namespace dagweft::onednn
