#include <algorithm>

#include <dagweft/backend/onednn/kernels/masked_softmax.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/primitives/gemm.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/support/cores.hpp>

// As in FlashAttention, this runs on a few heads and a band of queries at a time, so the scores
// never leave the cache and are never stored: backward computes them again. Heads are strided
// views, and need no reorder.

namespace dagweft::onednn {
namespace {

/// An operand [batch, time, heads * width], seen as a matrix for each sample and head.
struct Headed {
  int64_t times;
  int64_t width;
  int64_t heads;

  Matrices matrices(bool transposed = false) const { return {transposed, heads * width, width}; }
  int64_t sample_elements() const { return times * heads * width; }
};

/// Some queries, and the keys that any of them sees.
struct QueryBand {
  int64_t first;
  int64_t queries;
  int64_t keys;
};

/// One band of some heads of one sample.
struct Piece {
  const Slice& slice;
  int64_t sample;
  int64_t head;
  size_t band;

  float* at(size_t operand, const Headed& shape, int64_t time = 0) const {
    return slice.floats(operand) + sample * shape.sample_elements() +
           (time * shape.heads + head) * shape.width;
  }
};

// The operands that forward and backward share. In forward, the result has the slot that its
// gradient has in backward.
enum : size_t { queries, keys, values, results, query_grads, key_grads, value_grads };

class Attention {
 public:
  Attention(const PlanBuilder& plan, const Node& node, const BufferView& query,
            const BufferView& value, const std::optional<BufferView>& mask)
      : scale_(static_cast<float>(attr::Attention(node).scale())),
        causal_(attr::Attention(node).is_causal()),
        forward_(node.is(OpId::attention)) {
    const int64_t heads = attr::Attention(node).heads();
    query_ = {query.size(1), query.size(2) / heads, heads};
    key_ = {value.size(1), query_.width, heads};
    value_ = {value.size(1), value.size(2) / heads, heads};
    result_ = {query.size(1), value_.width, heads};
    for (int64_t axis = 0; mask && axis < 4; ++axis) {
      mask_strides_.push_back(mask->size(axis) == 1 ? 0 : mask->strides()[axis]);
    }
    cut_into_bands();
    share_out(plan, query);
  }

  const Split& split() const { return split_; }
  Access access() const { return access_; }
  Kernel kernel(int threads) const {
    return forward_ ? forward_kernel(threads) : backward_kernel(threads);
  }

 private:
  void cut_into_bands() {
    const int64_t room = core_cache_bytes() / 4 / float_bytes;
    // Under a causal mask, narrow bands skip most of the masked half of the scores.
    int64_t height = std::max<int64_t>(room / key_.times / 16 * 16, 32);
    if (causal_) height = std::min(height, std::max<int64_t>(round_up(query_.times / 8, 16), 64));
    height = std::min(height, query_.times);
    for (int64_t first = 0; first < query_.times; first += height) {
      const int64_t end = std::min(first + height, query_.times);
      // Keys are rounded up so that long sequences need few distinct primitives.
      const int64_t seen =
          causal_ ? round_up(end, std::max<int64_t>(key_.times / 128 * 16, 16)) : key_.times;
      bands_.push_back({first, end - first, std::min(seen, key_.times)});
    }
    together_ = std::clamp<int64_t>(room / (height * key_.times), 1, query_.heads);
    while (query_.heads % together_ != 0) --together_;
  }

  /// Splits the work by samples or, if there are too few, by the groups of heads that share one
  /// matmul.
  void share_out(const PlanBuilder& plan, const BufferView& query) {
    const auto groups = [&] { return query.size(0) * query_.heads / together_; };
    split_ = plan.split_by(query.shape[0], static_cast<double>(query.elements() * key_.times));
    if (!plan.shares_evenly(split_.extent)) {
      while (together_ > 1 && (query_.heads % together_ != 0 || !plan.shares_evenly(groups())))
        --together_;
      split_ = {Split::Kind::rows, groups()};
      access_ = Access::whole;
    }
    groups_per_row_ = groups() / split_.extent;
  }

  int64_t score_elements() const { return together_ * bands_[0].queries * bands_.back().keys; }

  /// Scores from `left` [queries, width] and `right` [keys, width].
  Gemm scoring(const QueryBand& band, const Headed& left, const Headed& right) const {
    return {together_, band.queries, left.width, band.keys, left.matrices(), right.matrices(true)};
  }
  /// For each query, a sum of the rows of `rows` weighted by its scores.
  Gemm mixing(const QueryBand& band, const Headed& rows) const {
    return {together_, band.queries, band.keys, rows.width, {}, rows.matrices(), rows.matrices()};
  }
  /// For each key, a sum of the rows of `rows` weighted by its scores, accumulated over the bands.
  Gemm gathering(const QueryBand& band, const Headed& rows) const {
    return {together_,       band.keys,       band.queries, rows.width,   {.transposed = true},
            rows.matrices(), rows.matrices(), false,        accumulates()};
  }
  bool accumulates() const { return bands_.size() > 1 || bands_[0].keys < key_.times; }

  template <class Visit>
  void for_each_piece(const Slice& slice, Visit visit) const {
    const int64_t first = access_ == Access::whole ? slice.first : 0;
    for (int64_t group = first; group < first + slice.rows * groups_per_row_; ++group) {
      const int64_t head = group * together_;
      for (size_t band = 0; band < bands_.size(); ++band)
        visit(Piece{slice, head / query_.heads, head % query_.heads, band}, bands_[band]);
    }
  }

  void clear(const Piece& piece, size_t operand, const Headed& shape) const {
    for (int64_t time = 0; time < shape.times; ++time)
      std::fill_n(piece.at(operand, shape, time), together_ * shape.width, 0.F);
  }

  void apply_softmax(const Piece& piece, const QueryBand& band, float* scores) const {
    ScoreMask mask{.first_sees = causal_ ? band.first + 1 : band.keys};
    for (int64_t head = 0; head < together_; ++head) {
      if (const Sizes& strides = mask_strides_; !strides.empty()) {
        const float* all = piece.slice.floats(forward_ ? results + 1 : value_grads + 1);
        mask.values = all + piece.sample * strides[0] + (piece.head + head) * strides[1] +
                      band.first * strides[2];
        mask.query_stride = strides[2];
        mask.per_key = strides[3] != 0;
      }
      masked_softmax({band.queries, band.keys}, scale_, mask,
                     scores + head * band.queries * band.keys);
    }
  }

  Kernel forward_kernel(int threads) const {
    std::vector<Primitive> calls;
    for (const QueryBand& band : bands_) {
      for (const Gemm& gemm : {scoring(band, query_, key_), mixing(band, value_)})
        calls.push_back(make_gemm(gemm, threads));
    }
    Scratch scratch;
    const auto run = [=, *this, scores = scratch.reserve(score_elements()),
                      workspace = scratch.reserve_for(calls)](const Slice& slice) {
      for_each_piece(slice, [&](const Piece& piece, const QueryBand& band) {
        const Primitive* call = &calls[2 * piece.band];
        float* weights = scores.in(slice);
        call[0](slice.thread, workspace.in(slice),
                {piece.at(queries, query_, band.first), piece.at(keys, key_), weights});
        apply_softmax(piece, band, weights);
        call[1](slice.thread, workspace.in(slice),
                {weights, piece.at(values, value_), piece.at(results, result_, band.first)});
      });
    };
    return {run, scratch.bytes(), calls[0].implementation};
  }

  void backward_piece(const Piece& piece, const QueryBand& band, const Primitive* call,
                      float* weights, float* gradient, float* workspace) const {
    if (accumulates() && piece.band == 0) {
      clear(piece, key_grads, key_);
      clear(piece, value_grads, value_);
    }
    const int thread = piece.slice.thread;
    float* query = piece.at(queries, query_, band.first);
    float* upstream = piece.at(results, result_, band.first);
    call[0](thread, workspace, {query, piece.at(keys, key_), weights});
    apply_softmax(piece, band, weights);
    call[1](thread, workspace, {weights, upstream, piece.at(value_grads, value_)});
    call[2](thread, workspace, {upstream, piece.at(values, value_), gradient});
    masked_softmax_backward({together_ * band.queries, band.keys}, scale_, weights, gradient);
    call[3](thread, workspace,
            {gradient, piece.at(keys, key_), piece.at(query_grads, query_, band.first)});
    call[4](thread, workspace, {gradient, query, piece.at(key_grads, key_)});
  }

  Kernel backward_kernel(int threads) const {
    std::vector<Primitive> calls;
    for (const QueryBand& band : bands_) {
      for (const Gemm& gemm :
           {scoring(band, query_, key_), gathering(band, result_), scoring(band, result_, value_),
            mixing(band, key_), gathering(band, query_)}) {
        calls.push_back(make_gemm(gemm, threads));
      }
    }
    Scratch scratch;
    const auto run = [=, *this, weights = scratch.reserve(score_elements()),
                      gradient = scratch.reserve(score_elements()),
                      workspace = scratch.reserve_for(calls)](const Slice& slice) {
      for_each_piece(slice, [&](const Piece& piece, const QueryBand& band) {
        backward_piece(piece, band, &calls[5 * piece.band], weights.in(slice), gradient.in(slice),
                       workspace.in(slice));
      });
    };
    return {run, scratch.bytes(), calls[0].implementation};
  }

  float scale_;
  bool causal_;
  bool forward_;
  Headed query_{};
  Headed key_{};
  Headed value_{};
  Headed result_{};
  Sizes mask_strides_;  ///< Empty if there is no mask.
  std::vector<QueryBand> bands_;
  int64_t together_ = 1;  ///< Heads in one matmul.
  Split split_;
  Access access_ = Access::sliced;
  int64_t groups_per_row_ = 1;
};

void lower_attention(Lowering& lowering, const Node& node) {
  const std::span inputs = std::span(node.inputs).subspan(node.is(OpId::attention) ? 0 : 1);
  const BufferView query = lowering.plain(inputs[0]);
  const BufferView value = lowering.plain(inputs[2]);
  Task task{.operands = {reads(query), reads(lowering.plain(inputs[1])), reads(value)}};
  if (!node.is(OpId::attention)) task.operands.push_back(reads(lowering.plain(node.inputs[0])));
  for (const Value output : node.outputs)
    task.operands.push_back(writes(lowering.define_plain(output)));
  std::optional<BufferView> mask;
  if (inputs.size() > 3) {
    mask = lowering.plain(inputs[3]);
    task.operands.push_back(mask->size(0) > 1 ? reads(*mask) : reads_whole(*mask));
  }
  const Attention attention(lowering.plan, node, query, value, mask);
  task.split = attention.split();
  for (TaskOperand& operand : task.operands) {
    if (operand.access == Access::sliced) operand.access = attention.access();
  }
  task.make_kernel = [=, threads = lowering.plan.threads()](int64_t) {
    return attention.kernel(threads);
  };
  lowering.add(node, std::move(task));
}

}  // namespace

Rules attention_rules() {
  return {{OpId::attention, lower_attention}, {OpId::attention_backward, lower_attention}};
}

}  // namespace dagweft::onednn
