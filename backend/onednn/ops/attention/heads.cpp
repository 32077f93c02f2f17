#include <dagweft/backend/onednn/ops/attention/heads.hpp>

#include <algorithm>

#include <dagweft/support/random.hpp>

namespace dagweft::onednn {

HeadLanes::HeadLanes(const Attention& attention, Range heads, bool across_queries)
    : across_queries_(across_queries), last_query_(attention.query.times - 1) {
  int64_t sample = heads.first / attention.query.heads;
  int64_t head = heads.first % attention.query.heads;
  for (int64_t lane = 0; lane < std::ssize(head_); ++lane) {
    sample_[lane] = sample;
    head_[lane] = head;
    if (lane + 1 >= heads.count || ++head < attention.query.heads) continue;
    head = 0;
    ++sample;
  }
}

LaneOffsets HeadLanes::offsets(const HeadStrides& strides, int64_t query) const {
  LaneOffsets result;
  for (int64_t lane = 0; lane < std::ssize(result); ++lane) {
    const int64_t time = across_queries_ ? std::min(query + lane, last_query_) : query;
    result[lane] = start(strides, lane) + time * strides.time;
  }
  return result;
}

BandSoftmax::BandSoftmax(const Attention& attention, const Slice& slice, const HeadLanes& heads,
                         int64_t stride, float* mask)
    : attention_(attention),
      slice_(slice),
      heads_(heads),
      lanes_(vector_lanes()),
      mask_(mask),
      column_{.stride = stride, .scale = attention.scale, .sees_more = heads.across_queries()} {
  if (attention.mask) {
    column_.mask = mask;
    column_.mask_stride = attention.mask->per_key ? lanes_ : 0;
  }
  if (const auto& dropout = attention.dropout) {
    column_.dropout = {.p = static_cast<float>(dropout->p),
                       .boost = dropout->p < 1 ? static_cast<float>(1 / (1 - dropout->p)) : 0,
                       .key = derive_key(dropout->key, *slice.ints(dropout->step_operand))};
  }
}

int64_t BandSoftmax::mask_words(const Attention& attention) {
  return attention.mask ? attention.key.times * vector_lanes() : 0;
}

void BandSoftmax::gather_mask(int64_t query) {
  const std::optional<Attention::Mask>& mask = attention_.mask;
  if (!mask || (query > 0 && mask->strides.time == 0)) return;
  gather_lanes({1, mask->per_key ? attention_.key.times : 1, 0, lanes_},
               heads_.offsets(mask->strides, query), slice_.floats(mask->operand), mask_);
}

void BandSoftmax::apply(Range band, float* scores, float* gradient) {
  const int64_t keys = attention_.key.times;
  const int64_t pairs = attention_.query.times * keys;
  column_.keys = attention_.keys_seen(band);
  for (int64_t query = band.first, at = 0; query < band.end();
       query += heads_.across_queries() ? lanes_ : 1, at += lanes_) {
    column_.first_sees = attention_.causal ? query + 1 : keys;
    gather_mask(query);
    if (attention_.dropout) {
      const int64_t skipped = attention_.by_heads ? 0 : slice_.first * attention_.heads_per_row;
      column_.dropout.places = heads_.offsets({attention_.query.heads * pairs, pairs, keys}, query);
      for (int64_t& place : column_.dropout.places)
        place += attention_.dropout->first + skipped * pairs;
    }
    gradient ? masked_softmax_backward(column_, scores + at, gradient + at)
             : masked_softmax(column_, scores + at);
  }
}

}  // namespace dagweft::onednn
