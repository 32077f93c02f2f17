#include <algorithm>

#include <dagweft/backend/onednn/ops/attention/heads.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>

// Attention on one head at a time, with queries in the lanes of its scores. Each operand is first
// copied out of the wide rows that the heads share, which also rounds it if products are in bf16.

namespace dagweft::onednn {
namespace {

/// A matrix of words.
struct Panel {
  float* first;
  int64_t stride;
};

/// Room for one in scratch memory.
struct PanelRoom {
  Scratch::Part part;
  int64_t stride = 0;

  Panel in(const Slice& slice) const { return {part.in(slice), stride}; }
};

class AcrossQueries {
 public:
  AcrossQueries(const Attention& attention, Factor factor)
      : a_(attention), factor_(factor), lanes_(vector_lanes()) {
    // Narrow bands keep more in the L1 cache, and skip more of what a causal mask hides. Wide ones
    // pass over the keys less often.
    const int64_t height = a_.key.times <= 256 ? 32 : 48;
    bands_ = divide(a_.query.times, lanes_, (a_.query.times + height - 1) / height);
    reserve(std::ranges::max(bands_, {}, &Range::count).count);
  }

  int64_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Slice& slice) const {
    const Range all = a_.heads_of(slice);
    for (int64_t index = all.first; index < all.end(); ++index) {
      const Head head{slice, HeadLanes(a_, {index, 1}, true)};
      BandSoftmax softmax(a_, slice, head.lanes, scores_.stride, mask_.in(slice));
      a_.forward ? forward(head, softmax) : backward(head, softmax);
    }
  }

 private:
  using enum Attention::Operand;

  struct Head {
    const Slice& slice;
    HeadLanes lanes;

    /// Its part of an operand, from that time on.
    Panel of(size_t operand, const Headed& shape, int64_t time = 0) const {
      return {slice.floats(operand) + lanes.start(shape.strides()) + time * shape.row(),
              shape.row()};
    }
  };

  bool rounds() const { return factor_ == Factor::bf16_pair; }
  int64_t words(int64_t depth) const { return words_of(factor_, depth); }

  void reserve(int64_t height) {
    const auto room = [&](int64_t rows, int64_t stride) {
      return PanelRoom{scratch_.reserve(rows * stride), stride};
    };
    const auto padded = [&](int64_t length) { return round_up(length, lanes_); };
    const int64_t times = a_.key.times;
    const int64_t widest = std::max(a_.key.width, a_.value.width);
    scores_ = room(times, staggered(height));
    rounded_ = room(rounds() ? times + 1 : 0, staggered(height));
    band_ = room(height, padded(widest));
    transposed_ = room(words(widest), padded(height));
    mask_ = scratch_.reserve(BandSoftmax::mask_words(a_));
    keys_along_ = room(times, padded(words(a_.key.width)));
    if (a_.forward) {
      values_across_ = room(words(times), padded(a_.value.width));
      return;
    }
    gradient_ = room(times, scores_.stride);
    values_along_ = room(times, padded(words(a_.value.width)));
    keys_across_ = rounds() ? room(words(times), padded(a_.key.width)) : keys_along_;
    key_sums_ = room(times, padded(a_.key.width));
    value_sums_ = room(times, padded(a_.value.width));
  }

  Panel along(Panel source, int64_t rows, int64_t length, Panel target) const {
    pack_along(factor_, {rows, length, source.stride, target.stride}, source.first, target.first);
    return target;
  }

  Panel across(Panel source, int64_t rows, int64_t length, Panel target) const {
    pack_across(factor_, {rows, length, source.stride, target.stride}, source.first, target.first);
    return target;
  }

  /// The dot product of each key's row with each query's.
  void score(const Slice& slice, Range band, Panel of_keys, Panel of_queries, int64_t width,
             Panel scores) const {
    if (rounds()) of_queries = along(of_queries, band.count, width, band_.in(slice));
    const Panel columns = transposed_.in(slice);
    for (int64_t query = 0; query < band.count; query += lanes_) {
      gather_lanes({1, words(width), 0, columns.stride},
                   row_offsets(band.count - query, of_queries.stride),
                   of_queries.first + query * of_queries.stride, columns.first + query);
    }
    multiply_panels({factor_,
                     a_.keys_seen(band),
                     words(width),
                     round_up(band.count, lanes_),
                     {of_keys.first, of_keys.stride, 1},
                     {columns.first, columns.stride},
                     {scores.first, scores.stride}});
  }

  /// For each query, the sum of the keys' rows, weighted by its scores.
  void mix(const Slice& slice, Range band, Panel scores, Panel of_keys, int64_t width,
           Panel result) const {
    const int64_t seen = a_.keys_seen(band);
    if (rounds()) scores = across(scores, seen, round_up(band.count, lanes_), rounded_.in(slice));
    multiply_panels({factor_,
                     band.count,
                     words(seen),
                     width,
                     {scores.first, 1, scores.stride},
                     {of_keys.first, of_keys.stride},
                     {result.first, result.stride}});
  }

  /// For each key, the sum of the queries' rows, weighted by its scores, over all bands so far.
  void collect(const Slice& slice, Range band, Panel scores, Panel of_queries, int64_t width,
               Panel result) const {
    const int64_t seen = a_.keys_seen(band);
    if (rounds()) scores = along(scores, seen, band.count, rounded_.in(slice));
    of_queries = across(of_queries, band.count, width, band_.in(slice));
    multiply_panels({factor_,
                     seen,
                     words(band.count),
                     round_up(width, lanes_),
                     {scores.first, scores.stride, 1},
                     {of_queries.first, of_queries.stride},
                     {result.first, result.stride},
                     band.first > 0});
    if (band.first == 0)
      fill(result.first + seen * result.stride, (a_.key.times - seen) * result.stride, 0);
  }

  void forward(const Head& head, BandSoftmax& softmax) const {
    const Slice& slice = head.slice;
    const int64_t times = a_.key.times;
    const int64_t width = a_.key.width;
    const Panel key = along(head.of(keys, a_.key), times, width, keys_along_.in(slice));
    const Panel value =
        across(head.of(values, a_.value), times, a_.value.width, values_across_.in(slice));
    const Panel weights = scores_.in(slice);
    for (const Range band : bands_) {
      score(slice, band, key, head.of(queries, a_.query, band.first), width, weights);
      softmax.apply(band, weights.first, nullptr);
      mix(slice, band, weights, value, a_.value.width, head.of(results, a_.result, band.first));
    }
  }

  void backward(const Head& head, BandSoftmax& softmax) const {
    const Slice& slice = head.slice;
    const int64_t times = a_.key.times;
    const int64_t width = a_.key.width;
    const Panel key = along(head.of(keys, a_.key), times, width, keys_along_.in(slice));
    if (rounds()) across(head.of(keys, a_.key), times, width, keys_across_.in(slice));
    const Panel value =
        along(head.of(values, a_.value), times, a_.value.width, values_along_.in(slice));
    const Panel weights = scores_.in(slice);
    const Panel gradient = gradient_.in(slice);
    for (const Range band : bands_) {
      const Panel query = head.of(queries, a_.query, band.first);
      const Panel upstream = head.of(results, a_.result, band.first);
      score(slice, band, key, query, width, weights);
      score(slice, band, value, upstream, a_.value.width, gradient);
      softmax.apply(band, weights.first, gradient.first);
      collect(slice, band, weights, upstream, a_.value.width, value_sums_.in(slice));
      collect(slice, band, gradient, query, width, key_sums_.in(slice));
      mix(slice, band, gradient, keys_across_.in(slice), width,
          head.of(query_grads, a_.query, band.first));
    }
    store(key_sums_.in(slice), a_.key, head.of(key_grads, a_.key.gradient()));
    store(value_sums_.in(slice), a_.value, head.of(value_grads, a_.value.gradient()));
  }

  static void store(Panel sums, const Headed& shape, Panel target) {
    copy_stretches({shape.times, shape.width, sums.stride, target.stride}, sums.first,
                   target.first);
  }

  Attention a_;
  Factor factor_;
  int64_t lanes_;
  std::vector<Range> bands_;
  Scratch scratch_;
  PanelRoom scores_;
  PanelRoom gradient_;
  PanelRoom rounded_;     ///< Either of those in bf16.
  PanelRoom band_;        ///< A band's queries, or the gradients of their results.
  PanelRoom transposed_;  ///< The same, with a row for each feature.
  // Keys and values, for products that sum along their rows and across them.
  PanelRoom keys_along_;
  PanelRoom keys_across_;
  PanelRoom values_along_;
  PanelRoom values_across_;
  PanelRoom key_sums_;
  PanelRoom value_sums_;
  Scratch::Part mask_;
};

}  // namespace

Kernel attention_across_queries(const Attention& attention, Factor factor) {
  const AcrossQueries kernel(attention, factor);
  return {kernel, kernel.scratch_bytes(),
          factor == Factor::bf16_pair ? "highway:queries:bf16" : "highway:queries"};
}

}  // namespace dagweft::onednn
