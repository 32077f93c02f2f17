#include <dagweft/backend/onednn/primitives/blocked_gemm.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <dagweft/backend/onednn/kernels/gemm_packing.hpp>
#include <dagweft/backend/onednn/primitives/gemm_panel.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

constexpr int64_t word_bytes = 4;
constexpr int64_t words_per_line = cache_line_bytes / word_bytes;

/// Along the summed axis. A block of `b` then takes 64 KiB, and streams from the L2 cache.
constexpr int64_t block_depth_bytes = 1024;

/// The length of the fewest equal parts that are at most `most` long, in whole units.
int64_t part_length(int64_t length, int64_t most, int64_t unit) {
  return round_up(count_parts(length, count_parts(length, most)), unit);
}

int64_t panel_width(const Gemm& gemm) {
  return part_length(gemm.n, most_panel_columns, words_per_line);
}

int64_t words_in(const Gemm& gemm, int64_t depth) {
  return (depth * gemm.operand_bytes() + word_bytes - 1) / word_bytes;
}

/// Runs that are a large power of two apart share a few sets of the cache, and evict each other.
bool crowds_cache(int64_t runs, int64_t stride_bytes) {
  return runs * std::gcd(stride_bytes, 1 << 16) > core_cache_bytes() / 2;
}

/// Such a product spends its time on writing wide rows of `c`, which is quickest a few at a time.
/// All of `b` stays in the cache meanwhile.
bool is_shallow(const Gemm& gemm) {
  const int64_t words = words_in(gemm, gemm.k);
  return words <= 32 && gemm.n * gemm.c_bytes() >= 4096 &&
         words * gemm.n * word_bytes <= core_cache_bytes() / 4;
}

/// The most rows in a block, so that the copies and the sums in scratch memory stay small.
int64_t most_rows(const Gemm& gemm) {
  const int64_t stride = std::max({gemm.a.strides(gemm.m, gemm.k).row, gemm.c.leading, gemm.n});
  return std::clamp<int64_t>(longest_panel_span / (stride * float_bytes), 1,
                             is_shallow(gemm) ? 12 : 512);
}

/// A weight of several blocks has usually left the cache since the last slice read it.
bool is_worth_prefetching_b(const Gemm& gemm) {
  const int64_t bytes = gemm.k * gemm.n * gemm.b_bytes();
  return bytes > core_cache_bytes() / 32 || gemm.count * bytes > core_cache_bytes() / 4;
}

/// Where a block starts.
struct Place {
  int64_t matrix = 0;
  int64_t row = 0;
  int64_t step = 0;
  int64_t column = 0;
};

/// How a product is cut into blocks, and which operands are copied a block at a time.
struct Blocking {
  int64_t height;
  int64_t depth;
  int64_t width;
  bool packs_a;
  bool packs_b;
  bool keeps_b;  ///< The copy has room for all panels, so it serves all rows.
  /// A band of columns is finished before the next, so that its sums stay in cache. Not so if `a`
  /// is packed, since each packed block should meet all columns.
  bool finishes_columns;

  explicit Blocking(const Gemm& gemm)
      : height(part_length(gemm.m, most_rows(gemm), 1)),
        depth(std::min(gemm.k, part_length(gemm.k, block_depth_bytes / gemm.operand_bytes(), 32))),
        width(panel_width(gemm)) {
    const bool is_bf16 = gemm.precision == Precision::bf16;
    const int64_t a_stride = gemm.a.strides(gemm.m, gemm.k).column * float_bytes;
    const int64_t b_stride = gemm.b.strides(gemm.k, gemm.n).row * float_bytes;
    const auto needs_copy = [&](int64_t stride, bool is_reused) {
      return is_bf16 || depth * stride > longest_panel_span ||
             (is_reused && crowds_cache(depth, stride));
    };
    packs_a = gemm.a.transposed && needs_copy(a_stride, gemm.n > width);
    keeps_b = is_shallow(gemm) && gemm.m > height;
    const bool rereads_b = gemm.m > (panel_lanes() == 16 ? 24 : 8);
    packs_b = !gemm.packed && (gemm.b.transposed || keeps_b || needs_copy(b_stride, rereads_b));
    finishes_columns = !packs_a;
  }
};

class BlockedGemm {
 public:
  explicit BlockedGemm(const Gemm& gemm)
      : gemm_(gemm),
        blocks_(gemm),
        a_(gemm.a.strides(gemm.m, gemm.k)),
        b_(gemm.b.strides(gemm.k, gemm.n)),
        c_(gemm.c.strides(gemm.m, gemm.n)),
        holds_sums_(gemm.result == Precision::bf16),
        fetches_a_(gemm.m * gemm.k * gemm.operand_bytes() > core_cache_bytes() / 2),
        fetches_b_(is_worth_prefetching_b(gemm)) {
    divide_scratch();
    const int64_t blocks = gemm.count * count_parts(gemm.m, blocks_.height) *
                           count_parts(gemm.k, blocks_.depth) * count_parts(gemm.n, blocks_.width);
    upcoming_bytes_ = round_up(gemm.upcoming_bytes / blocks, cache_line_bytes);
    for (Place at; at.matrix == 0; at = after(at)) {
      std::shared_ptr<PanelCode>& code = kernels_[kind_of(at)];
      if (!code) code = generate_panel(panel_at(at));
    }
  }

  int64_t scratch_bytes() const { return scratch_bytes_; }

  void operator()(void* scratch, void* const* addresses,
                  std::span<const std::span<const std::byte>> upcoming = {}) const {
    const auto bytes = [&](size_t index) { return static_cast<std::byte*>(addresses[index]); };
    auto* own = static_cast<std::byte*>(scratch);
    PanelArguments call;
    call.post_op_operands = addresses + (gemm_.accumulate ? 2 : 3 + gemm_.bias);
    std::span<const std::byte> range;
    for (Place at, next; at.matrix < gemm_.count; at = next) {
      next = after(at);
      call.a = ready_a(at, bytes(0), own + a_copy_);
      call.b = ready_b(at, bytes(1), own);
      call.bias = gemm_.bias ? bytes(3) + at.column * float_bytes : nullptr;
      call.post_op_offset = (at.matrix * c_.matrix + at.row * c_.row + at.column) * gemm_.c_bytes();
      std::byte* c = bytes(2) + call.post_op_offset;
      std::byte* sums = holds_sums_ ? own + sums_ + at.column % sums_pitch_ * float_bytes : c;
      call.start = sums;
      call.c = is_deepest(at) ? c : sums;
      if (fetches_a_) call.prefetches[0] = a_ahead(at, next, bytes(0));
      if (fetches_b_)
        call.prefetches[1] = next.matrix < gemm_.count ? b_runs(next, bytes(1)) : Prefetch{};
      if (range.empty() && !upcoming.empty()) {
        range = upcoming[0];
        upcoming = upcoming.subspan(1);
      }
      const int64_t fetched = std::min(upcoming_bytes_, std::ssize(range));
      call.prefetches[2] = Prefetch::of(range.data(), fetched);
      range = range.subspan(fetched);
      (*kernels_[kind_of(at)].get())(&call);
    }
  }

 private:
  void divide_scratch() {
    const int64_t words = words_in(gemm_, blocks_.depth);
    // Rows that are an odd number of lines apart spread over all sets of the cache.
    a_pitch_ = round_up(blocks_.height, words_per_line) | words_per_line;
    sums_pitch_ = blocks_.finishes_columns ? blocks_.width : round_up(gemm_.n, words_per_line);
    const auto reserve = [&](bool is_needed, int64_t count) {
      return std::exchange(scratch_bytes_, scratch_bytes_ + is_needed * count * word_bytes);
    };
    reserve(blocks_.packs_b, words * round_up(blocks_.keeps_b ? gemm_.n : 1, blocks_.width));
    a_copy_ = reserve(blocks_.packs_a, a_pitch_ * words);
    sums_ = reserve(holds_sums_ && blocks_.depth < gemm_.k, blocks_.height * sums_pitch_);
  }

  int64_t rows(const Place& at) const { return std::min(blocks_.height, gemm_.m - at.row); }
  int64_t depth(const Place& at) const { return std::min(blocks_.depth, gemm_.k - at.step); }
  int64_t columns(const Place& at) const { return std::min(blocks_.width, gemm_.n - at.column); }
  bool is_deepest(const Place& at) const { return at.step + blocks_.depth >= gemm_.k; }

  /// Blocks of one kind have the same kernel.
  size_t kind_of(const Place& at) const {
    return (at.step == 0) + 2 * is_deepest(at) + 4 * (rows(at) < blocks_.height) +
           8 * (columns(at) < blocks_.width);
  }

  Place after(Place at) const {
    const auto moves = [](int64_t& index, int64_t length, int64_t end) {
      index = index + length < end ? index + length : 0;
      return index > 0;
    };
    const auto deeper = [&] { return moves(at.step, blocks_.depth, gemm_.k); };
    const auto across = [&] { return moves(at.column, blocks_.width, gemm_.n); };
    const bool moved = blocks_.finishes_columns ? deeper() || across() : across() || deeper();
    if (!moved && !moves(at.row, blocks_.height, gemm_.m)) ++at.matrix;
    return at;
  }

  const std::byte* a_block(const Place& at, const std::byte* a) const {
    return a +
           (at.matrix * a_.matrix + at.row * a_.row + at.step * a_.column) * gemm_.operand_bytes();
  }

  const std::byte* b_block(const Place& at, const std::byte* b) const {
    if (gemm_.packed) {
      const int64_t panel = at.column * words_in(gemm_, gemm_.k);
      return b + (panel + words_in(gemm_, at.step) * blocks_.width) * word_bytes;
    }
    return b + (at.matrix * b_.matrix + at.step * b_.row + at.column * b_.column) * gemm_.b_bytes();
  }

  const void* ready_a(const Place& at, const std::byte* a, std::byte* copy) const {
    if (!blocks_.packs_a) return a_block(at, a);
    if (at.column > 0) return copy;
    pack({.depth = depth(at),
          .width = rows(at),
          .transposes = false,
          .source_stride = a_.column,
          .target_stride = a_pitch_,
          .source = gemm_.precision,
          .target = gemm_.precision},
         a_block(at, a), copy);
    return copy;
  }

  const void* ready_b(const Place& at, const std::byte* b, std::byte* copy) const {
    if (!blocks_.packs_b) return b_block(at, b);
    if (blocks_.keeps_b) copy += at.column * words_in(gemm_, gemm_.k) * word_bytes;
    if (blocks_.keeps_b && at.row > 0) return copy;
    pack({.depth = depth(at),
          .width = columns(at),
          .transposes = gemm_.b.transposed,
          .source_stride = gemm_.b.transposed ? b_.column : b_.row,
          .target_stride = blocks_.width,
          .source = gemm_.rounds_b ? Precision::f32 : gemm_.precision,
          .target = gemm_.precision},
         b_block(at, b), copy);
    return copy;
  }

  Prefetch a_runs(const Place& at, const std::byte* a) const {
    const int64_t size = gemm_.operand_bytes();
    if (gemm_.a.transposed)
      return Prefetch::of(a_block(at, a), rows(at) * size, a_.column * size, depth(at));
    return Prefetch::of(a_block(at, a), depth(at) * size, a_.row * size, rows(at));
  }

  Prefetch b_runs(const Place& at, const std::byte* b) const {
    const int64_t size = gemm_.b_bytes();
    if (gemm_.packed)
      return Prefetch::of(b_block(at, b), words_in(gemm_, depth(at)) * blocks_.width * word_bytes);
    if (gemm_.b.transposed)
      return Prefetch::of(b_block(at, b), depth(at) * size, b_.column * size, columns(at));
    return Prefetch::of(b_block(at, b), columns(at) * size, b_.row * size, depth(at));
  }

  /// The next block to be packed, or the rows just below those that the kernel reads in place.
  Prefetch a_ahead(const Place& at, const Place& next, const std::byte* a) const {
    if (blocks_.packs_a)
      return next.column == 0 && next.matrix < gemm_.count ? a_runs(next, a) : Prefetch{};
    constexpr int64_t lead = 6;
    if (gemm_.a.transposed || rows(at) <= lead) return {};
    Prefetch below = a_runs({at.matrix, at.row + lead, at.step}, a);
    below.runs = rows(at) - lead;
    return below;
  }

  Panel panel_at(const Place& at) const {
    const int64_t a_stride =
        blocks_.packs_a ? a_pitch_ * word_bytes
                        : (gemm_.a.transposed ? a_.column : a_.row) * gemm_.operand_bytes();
    const int64_t sums_stride = (holds_sums_ ? sums_pitch_ : c_.row) * float_bytes;
    const bool resumes = at.step > 0 || (gemm_.accumulate && !holds_sums_);
    const int64_t a_bytes = blocks_.height * blocks_.depth * gemm_.operand_bytes();
    const int64_t b_bytes =
        blocks_.depth * blocks_.width * (gemm_.packed ? gemm_.operand_bytes() : gemm_.b_bytes());
    Panel panel{
        .rows = rows(at),
        .depth = depth(at),
        .columns = columns(at),
        .multiplies_bf16 = gemm_.precision == Precision::bf16,
        .a_row_stride = gemm_.a.transposed ? word_bytes : a_stride,
        .a_word_stride = gemm_.a.transposed ? a_stride : word_bytes,
        .b_word_stride = (blocks_.packs_b || gemm_.packed ? blocks_.width : b_.row) * word_bytes,
        .start_stride = resumes ? sums_stride : 0,
        .c_stride = sums_stride,
        .prefetched_bytes = {fetches_a_ ? a_bytes : 0, fetches_b_ ? b_bytes : 0}};
    // Asking for more than a line a turn would delay the operands, so it may fall a little short.
    panel.prefetched_bytes[2] = upcoming_bytes_ * 4 / 5;
    if (!is_deepest(at)) return panel;
    panel.c_stride = c_.row * gemm_.c_bytes();
    panel.writes_bf16 = holds_sums_;
    panel.bias = gemm_.bias;
    panel.post_ops = gemm_.accumulate && holds_sums_ ? std::vector{PostOp::add} : gemm_.post_ops;
    return panel;
  }

  Gemm gemm_;
  Blocking blocks_;
  Matrices::Strides a_;
  Matrices::Strides b_;
  Matrices::Strides c_;
  bool holds_sums_;  ///< Unfinished sums are kept in scratch memory, since `c` would round them.
  bool fetches_a_;
  bool fetches_b_;
  int64_t upcoming_bytes_;  ///< Each block fetches this much of what is upcoming.
  // Scratch memory holds a block of `b`, one of `a` and the sums. Pitches are in words.
  int64_t a_copy_ = 0;
  int64_t a_pitch_ = 0;
  int64_t sums_ = 0;
  int64_t sums_pitch_ = 0;
  int64_t scratch_bytes_ = 0;
  std::array<std::shared_ptr<PanelCode>, 16> kernels_;
};

}  // namespace

Primitive make_blocked_gemm(const Gemm& gemm) {
  const auto product = std::make_shared<const BlockedGemm>(gemm);
  Primitive primitive{[product](int /*thread*/, void* scratch, void* const* addresses) {
                        (*product)(scratch, addresses);
                      },
                      product->scratch_bytes(), "generated"};
  if (gemm.upcoming_bytes == 0) return primitive;
  primitive.run_prefetching = [product](const Slice& slice) {
    (*product)(slice.scratch, slice.operands, slice.upcoming);
  };
  return primitive;
}

int64_t packed_panel_bytes(const Gemm& gemm) {
  // A plain `b` is read in place, unless it has many panels and would not stay in the cache.
  const bool is_scattered =
      gemm.n > most_panel_columns && gemm.k * gemm.n * float_bytes > core_cache_bytes() / 2;
  const bool is_plain = !gemm.b.transposed || gemm.n == 1;
  if (gemm.precision == Precision::f32 && is_plain && !is_scattered) return 0;
  return round_up(gemm.n, panel_width(gemm)) * words_in(gemm, gemm.k) * word_bytes;
}

Primitive make_panel_packing(const Gemm& gemm) {
  const Matrices::Strides b = gemm.b.strides(gemm.k, gemm.n);
  const auto run = [=, width = panel_width(gemm)](int, void*, void* const* addresses) {
    for (int64_t column = 0; column < gemm.n; column += width) {
      pack({.depth = gemm.k,
            .width = std::min(width, gemm.n - column),
            .transposes = gemm.b.transposed,
            .source_stride = gemm.b.transposed ? b.column : b.row,
            .target_stride = width,
            .source = Precision::f32,
            .target = gemm.precision},
           static_cast<const float*>(addresses[0]) + column * b.column,
           static_cast<float*>(addresses[1]) + column * words_in(gemm, gemm.k));
    }
  };
  return {run, 0, "highway"};
}

}  // namespace dagweft::onednn
