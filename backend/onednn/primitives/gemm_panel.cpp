#include <dagweft/backend/onednn/primitives/gemm_panel.hpp>

#include <dagweft/backend/onednn/kernels/isa.hpp>

#if defined(__x86_64__)

#include <xbyak/xbyak.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>

#include <dagweft/backend/onednn/kernels/code_pages.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

using Xbyak::Reg64;
using Xbyak::RegExp;
using Xbyak::Xmm;

/// Keeps a block of a few rows of sums in registers. Each step of the summed axis loads one row of
/// `b`, and multiplies it by one word from each row of `a`.
class PanelGenerator : Xbyak::CodeGenerator {
 public:
  /// About twice what the longest epilogue takes. Pages that are not written cost no memory.
  static constexpr size_t most_code_bytes = 96 << 10;

  PanelGenerator(const Panel& panel, void* memory)
      : CodeGenerator(most_code_bytes, memory),
        panel_(panel),
        all_vectors_(static_cast<int>(count_parts(panel.columns, lanes_))),
        strip_vectors_(std::min(all_vectors_, is_wide_ || panel.rows <= 2 ? 4 : 2)),
        words_(panel.multiplies_bf16 ? panel.depth / 2 : panel.depth),
        blocks_(count_parts(panel.rows, tallest_block())) {}

  void write() {
    push(rbx);
    set_tail_mask();
    mov(a_, argument(offsetof(PanelArguments, a)));
    mov(c_, argument(offsetof(PanelArguments, c)));
    mov(start_, argument(offsetof(PanelArguments, start)));
    mov(offset_, argument(offsetof(PanelArguments, post_op_offset)));
    // Blocks are as equal as can be, since a very low one would wait for its own sums.
    const int height = static_cast<int>(panel_.rows / blocks_);
    const int64_t taller = panel_.rows % blocks_;
    repeat(blocks_left_, taller, [&] { compute_block(height + 1); });
    repeat(blocks_left_, blocks_ - taller, [&] { compute_block(height); });
    pop(rbx);
    vzeroupper();
    ret();
  }

 private:
  static constexpr int unrolled_steps = 4;

  int64_t tallest_block() const {
    // Rows that are a multiple of a page apart compete for the 8 ways of one set of the L1 cache.
    const int most = panel_.a_row_stride % 4096 == 0 ? 8 : 12;
    return std::min((is_wide_ ? 24 : 12) / strip_vectors_, most);
  }

  Xmm vector(int index) const { return is_wide_ ? Xmm(Xbyak::Zmm(index)) : Xmm(Xbyak::Ymm(index)); }
  /// With too few sums to hide the latency of an addition, the steps take turns on several sets.
  int sets() const { return panel_.rows * vectors_ <= 2 ? 4 : panel_.rows * vectors_ <= 4 ? 2 : 1; }
  Xmm sum(int row, int column, int set = 0) const {
    return vector((row * sets() + set) * vectors_ + column);
  }
  /// Registers that hold no sums. They take a row of `b`, and then a word of `a`.
  Xmm spare(int index) const { return vector((is_wide_ ? 31 : 14) - index); }
  Xbyak::Address argument(size_t offset) const { return qword[arguments_ + offset]; }
  bool is_tail(int column) const { return (first_vector_ + column + 1) * lanes_ > panel_.columns; }
  Xbyak::Address place_of(const RegExp& row, int column, bool is_bf16) const {
    return ptr[row + (first_vector_ + column) * lanes_ * (is_bf16 ? 2 : 4)];
  }

  template <class Body>
  void repeat(const Reg64& counter, int64_t times, Body body) {
    if (times == 0) return;
    if (times == 1) return body();
    Xbyak::Label top;
    mov(counter, times);
    L(top);
    body();
    dec(counter);
    jnz(top, T_NEAR);
  }

  template <class Body>
  void for_each_sum(int height, Body body) {
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < vectors_; ++column) body(sum(row, column), row, column);
    }
  }

  void set_tail_mask() {
    const int64_t count = panel_.columns % lanes_;
    if (count == 0) return;
    if (is_wide_) {
      mov(eax, (1 << count) - 1);
      kmovw(k1, eax);
      return;
    }
    mov(rax, (uint64_t{1} << 8 * count) - 1);
    vmovq(xmm15, rax);
    vpmovsxbd(ymm15, xmm15);
  }

  void load(const Xmm& target, const RegExp& row, int column, bool is_bf16 = false) {
    const Xbyak::Address place = place_of(row, column, is_bf16);
    if (is_tail(column) && !is_wide_) return vmaskmovps(target, ymm15, place);
    const Xmm masked = is_tail(column) ? target | k1 | T_z : target;
    if (!is_bf16) return vmovups(masked, place);
    vpmovzxwd(masked, place);
    vpslld(target, target, 16);
  }

  void store(const Xmm& source, const RegExp& row, int column) {
    const Xbyak::Address place = place_of(row, column, panel_.writes_bf16);
    if (is_tail(column) && !is_wide_) return vmaskmovps(place, ymm15, source);
    const Xbyak::Address masked = is_tail(column) ? place | k1 : place;
    if (!panel_.writes_bf16) return vmovups(masked, source);
    const Xbyak::Ymm halves(source.getIdx());
    vcvtneps2bf16(halves, source);
    vmovdqu16(masked, halves);
  }

  void multiply_add(const Xmm& total, const Xmm& b, const Xbyak::Operand& a) {
    panel_.multiplies_bf16 ? vdpbf16ps(total, b, a) : vfmadd231ps(total, b, a);
  }

  /// The last word of an odd depth has one bf16, and what follows it in `a` must not be read.
  void multiply_step(int height, int64_t step, bool is_half = false) {
    for (int column = 0; column < vectors_; ++column)
      load(spare(column), b_word_ + step * panel_.b_word_stride, column);
    const Xmm factor = spare(vectors_);
    const int set = static_cast<int>(step % sets());
    for (int row = 0; row < height; ++row) {
      const RegExp place = a_word_ + (row * panel_.a_row_stride + step * panel_.a_word_stride);
      if (is_half) {
        movzx(eax, word[place]);
        vpbroadcastd(factor, eax);
      } else if (is_wide_ && vectors_ == 1) {
        multiply_add(sum(row, 0, set), spare(0), ptr_b[place]);
        continue;
      } else {
        vbroadcastss(factor, ptr[place]);
      }
      for (int column = 0; column < vectors_; ++column)
        multiply_add(sum(row, column, set), spare(column), factor);
    }
  }

  /// Asks for the next lines of a `Prefetch`, and at the end of a run moves to the next one.
  void prefetch(size_t index, int64_t lines) {
    const size_t own = offsetof(PanelArguments, prefetches) + index * sizeof(Prefetch);
    const Xbyak::Address next = argument(own + offsetof(Prefetch, next));
    const Xbyak::Address end = argument(own + offsetof(Prefetch, end));
    Xbyak::Label done;
    mov(rax, next);
    cmp(rax, end);
    jae(done);
    for (int64_t line = 0; line < lines; ++line) prefetcht1(ptr[rax + line * cache_line_bytes]);
    add(rax, lines * cache_line_bytes);
    mov(next, rax);
    cmp(rax, end);
    jb(done);
    dec(argument(own + offsetof(Prefetch, runs)));
    jle(done);
    mov(rax, end);
    add(rax, argument(own + offsetof(Prefetch, stride)));
    mov(end, rax);
    sub(rax, argument(own + offsetof(Prefetch, length)));
    mov(next, rax);
    L(done);
  }

  /// Spreads each prefetch evenly over all turns of the inner loop.
  void prefetch_after(int step) {
    const int64_t turns =
        blocks_ * count_parts(all_vectors_, strip_vectors_) * (words_ / unrolled_steps);
    for (size_t index = 0; index < panel_.prefetched_bytes.size(); ++index) {
      const int64_t lines = count_parts(panel_.prefetched_bytes[index], turns * cache_line_bytes);
      const int64_t together = lines <= 2 ? lines : 4;
      const int turn = (step + static_cast<int>(index)) % unrolled_steps;
      if (turn * together < lines) prefetch(index, together);
    }
  }

  void multiply_block(int height) {
    mov(a_word_, a_);
    mov(b_word_, argument(offsetof(PanelArguments, b)));
    for (int index = 0; index < height * sets() * vectors_; ++index)
      vxorps(vector(index), vector(index), vector(index));
    repeat(turns_left_, words_ / unrolled_steps, [&] {
      for (int step = 0; step < unrolled_steps; ++step) {
        multiply_step(height, step);
        prefetch_after(step);
      }
      add(a_word_, unrolled_steps * panel_.a_word_stride);
      add(b_word_, unrolled_steps * panel_.b_word_stride);
    });
    const int64_t rest = words_ % unrolled_steps;
    for (int64_t step = 0; step < rest; ++step) multiply_step(height, step);
    if (panel_.multiplies_bf16 && panel_.depth % 2 == 1) multiply_step(height, rest, true);
    for_each_sum(height, [&](const Xmm& total, int row, int column) {
      for (int set = 1; set < sets(); ++set) vaddps(total, total, sum(row, column, set));
    });
  }

  void add_rows(int height, const Reg64& first, int64_t stride, bool is_bf16 = false) {
    for_each_sum(height, [&](const Xmm& total, int row, int column) {
      load(spare(0), first + row * stride, column, is_bf16);
      vaddps(total, total, spare(0));
    });
  }

  void add_bias(int height) {
    mov(rax, argument(offsetof(PanelArguments, bias)));
    for (int column = 0; column < vectors_; ++column) load(spare(column), rax, column);
    for_each_sum(height,
                 [&](const Xmm& total, int, int column) { vaddps(total, total, spare(column)); });
  }

  /// The instruction gives its second operand if either is NaN, so NaN passes.
  void apply_relu(int height) {
    vxorps(spare(0), spare(0), spare(0));
    for_each_sum(height, [&](const Xmm& total, int, int) { vmaxps(total, spare(0), total); });
  }

  /// Zeroes each sum whose relu gave at most 0. A NaN is not.
  void apply_relu_mask(int height, const Reg64& first) {
    vxorps(spare(1), spare(1), spare(1));
    for_each_sum(height, [&](const Xmm& total, int row, int column) {
      load(spare(0), first + row * panel_.c_stride, column, panel_.writes_bf16);
      if (is_wide_) {
        vcmpnleps(k2, spare(0), spare(1));
        vmovaps(total | k2 | T_z, total);
      } else {
        vcmpnleps(spare(0), spare(0), spare(1));
        vandps(total, total, spare(0));
      }
    });
  }

  void point_at_operand(int64_t index) {
    mov(rax, argument(offsetof(PanelArguments, post_op_operands)));
    mov(rax, qword[rax + index * sizeof(void*)]);
    add(rax, offset_);
  }

  void apply_post_ops(int height) {
    int64_t operands = 0;
    for (const PostOp op : panel_.post_ops) {
      if (has_operand(op)) point_at_operand(operands++);
      if (op == PostOp::add) add_rows(height, rax, panel_.c_stride, panel_.writes_bf16);
      if (op == PostOp::relu) apply_relu(height);
      if (op == PostOp::relu_backward) apply_relu_mask(height, rax);
    }
  }

  /// What the end of a long block reads and writes has time to arrive while the block multiplies.
  void prefetch_results(int height) {
    if (words_ < 64) return;
    const auto ask = [&](const Reg64& first) {
      const int64_t length = panel_.columns * (panel_.writes_bf16 ? 2 : 4);
      for (int row = 0; row < height; ++row) {
        for (int64_t done = 0; done < length; done += cache_line_bytes)
          prefetcht0(ptr[first + (row * panel_.c_stride + done)]);
      }
    };
    ask(c_);
    for (int64_t index = 0; index < std::ranges::count_if(panel_.post_ops, has_operand); ++index) {
      point_at_operand(index);
      ask(rax);
    }
  }

  void compute_strip(int height) {
    multiply_block(height);
    if (panel_.start_stride) add_rows(height, start_, panel_.start_stride);
    if (panel_.bias) add_bias(height);
    apply_post_ops(height);
    for_each_sum(height, [&](const Xmm& total, int row, int column) {
      store(total, c_ + row * panel_.c_stride, column);
    });
  }

  void compute_block(int height) {
    prefetch_results(height);
    for (first_vector_ = 0; first_vector_ < all_vectors_; first_vector_ += vectors_) {
      vectors_ = std::min(strip_vectors_, all_vectors_ - first_vector_);
      compute_strip(height);
    }
    add(a_, height * panel_.a_row_stride);
    add(start_, height * panel_.start_stride);
    add(c_, height * panel_.c_stride);
    add(offset_, height * panel_.c_stride);
  }

  const Panel panel_;
  const int64_t lanes_ = panel_lanes();
  const bool is_wide_ = lanes_ == 16;
  const int all_vectors_;
  /// AVX2 has too few registers for all columns at once, so a block is computed in strips.
  const int strip_vectors_;
  const int64_t words_;  ///< The whole ones along the summed axis.
  const int64_t blocks_;
  // The strip that is being written.
  int first_vector_ = 0;
  int vectors_ = 0;

  const Reg64 arguments_ = rdi;
  // The first row of the block in each operand.
  const Reg64 a_ = rsi;
  const Reg64 c_ = rdx;
  const Reg64 start_ = rcx;
  const Reg64 offset_ = r8;
  // The present step of the summed axis.
  const Reg64 a_word_ = r9;
  const Reg64 b_word_ = r10;
  const Reg64 turns_left_ = r11;
  const Reg64 blocks_left_ = rbx;
};

}  // namespace

int64_t panel_lanes() { return has_avx512() ? 16 : has_avx2() ? 8 : 0; }

std::shared_ptr<PanelCode> generate_panel(const Panel& panel) {
  static std::mutex mutex;
  static std::map<Panel, std::weak_ptr<void>> known;
  const std::lock_guard lock(mutex);
  std::shared_ptr<void> code = known[panel].lock();
  if (!code) {
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    known[panel] = code = write_code_pages(PanelGenerator::most_code_bytes, [&](void* memory) {
      PanelGenerator(panel, memory).write();
    });
  }
  return {code, reinterpret_cast<PanelCode*>(code.get())};
}

}  // namespace dagweft::onednn

#else

namespace dagweft::onednn {

int64_t panel_lanes() { return 0; }
std::shared_ptr<PanelCode> generate_panel(const Panel& /*panel*/) { return nullptr; }

}  // namespace dagweft::onednn

#endif
