#include <dagweft/backend/onednn/loop/machine_code.hpp>

#if defined(__x86_64__)
#include <xbyak/xbyak.h>

#include <algorithm>
#include <map>

#include <dagweft/backend/onednn/kernels/code_pages.hpp>
#include <dagweft/backend/onednn/kernels/interpreter.hpp>
#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/loop/registers.hpp>
#include <dagweft/support/lru_cache.hpp>

namespace dagweft::onednn {
namespace {

using Xbyak::Label;
using Xbyak::RegExp;
using Xbyak::Xmm;

/// Writes a loop over whole groups of vectors, and then one over single vectors under a mask.
///
/// rbx holds the table of ports, r12 the index, r13 the length, r14 the lanes within the mask, and
/// r15 the index within the rings. The stack has a vector for passing values through memory, and
/// then the spilled ones.
class LoopAssembler : Xbyak::CodeGenerator {
 public:
  LoopAssembler(const VectorCode& code, void* memory, size_t bytes)
      : CodeGenerator(bytes, memory), ports_(code.ports), ring_length_(code.ring_length) {
    std::vector<Xbyak::Reg64> free = {rdx, rsi, rdi, r8, r9, r10, r11};
    for (int port = static_cast<int>(ports_.size()); port-- > 0 && !free.empty();) {
      if (ports_[port].kind == VectorPort::Kind::scalar) continue;
      pointers_[port] = free.back();
      free.pop_back();
    }
  }

  /// One more is kept as a temporary.
  static int registers() { return has_avx512() ? 31 : 15; }

  void write(const Allocation& groups, const Allocation& singles) {
    for (const Xbyak::Reg64& saved : {rbx, r12, r13, r14, r15, rbp}) push(saved);
    mov(rbp, rsp);
    sub(rsp, (1 + singles.stack_slots) * vector_bytes_);
    and_(rsp, -vector_bytes_);
    mov(rbx, rdi);
    xor_(r12d, r12d);
    xor_(r15d, r15d);
    mov(r13, rsi);
    load_pointers();
    write_loop(groups, groups.unroll * lanes_);
    is_masked_ = true;
    write_loop(singles, 1);
    vzeroupper();
    mov(rsp, rbp);
    for (const Xbyak::Reg64& saved : {rbp, r15, r14, r13, r12, rbx}) pop(saved);
    ret();
    write_constants();
  }

 private:
  /// All streams together are fetched this far ahead. More would push them out of the L1 cache.
  static constexpr int prefetched_bytes = 12 << 10;

  Xmm vector(int number) const {
    return is_avx512_ ? Xmm(Xbyak::Operand::ZMM, number) : Xmm(Xbyak::Operand::YMM, number);
  }
  Xmm temporary() const { return vector(registers()); }

  void load_pointers() {
    for (const auto& [port, pointer] : pointers_) mov(pointer, ptr[rbx + 8 * port]);
  }

  /// Repeats while at least `least` elements are left.
  void write_loop(const Allocation& allocation, int least) {
    Label body;
    Label test;
    jmp(test, T_NEAR);
    align(32);
    L(body);
    if (is_masked_) {
      mov(eax, lanes_);
      cmp(r14, rax);
      cmovg(r14, rax);
    }
    for (const RegisterStep& step : allocation.steps) write_step(step);
    add(r12, allocation.unroll * lanes_);
    add(r15, allocation.unroll * lanes_);
    xor_(eax, eax);
    cmp(r15, static_cast<uint32_t>(ring_length_));
    cmovge(r15, rax);
    L(test);
    mov(r14, r13);
    sub(r14, r12);
    cmp(r14, least);
    jge(body, T_NEAR);
  }

  void write_constants() {
    align(64);
    L(masks_);
    for (int lane = 0; lane < 2 * lanes_; ++lane) dd(lane < lanes_ ? ~0U : 0);
    for (auto& [bits, label] : constants_) {
      L(label);
      dd(bits);
    }
  }

  void write_step(const RegisterStep& step) {
    const auto [op, operands, detail] = step.instruction;
    const Xbyak::Address slot = ptr[rsp + (1 + step.place) * vector_bytes_];
    if (step.kind == RegisterStep::Kind::spill) return vmovaps(slot, vector(step.target));
    if (step.kind == RegisterStep::Kind::reload) return vmovaps(vector(step.target), slot);
    if (op == VectorOp::store) return store(vector(operands[0]), detail, step.place);
    if (op == VectorOp::load) return load(vector(step.target), detail, step.place);
    const auto operand = [&](size_t index) {
      return vector(std::max(step.instruction.operands[index], 0));
    };
    compute(op, detail, vector(step.target), operand(0), operand(1), operand(2), operand(3));
  }

  void compute(VectorOp op, int32_t detail, const Xmm& to, const Xmm& a, const Xmm& b, const Xmm& c,
               const Xmm& d) {
    constexpr uint8_t round_down_quietly = 9;
    switch (op) {
      case VectorOp::constant: return vbroadcastss(to, ptr[rip + constants_[detail]]);
      case VectorOp::add: return vaddps(to, a, b);
      case VectorOp::sub: return vsubps(to, a, b);
      case VectorOp::mul: return vmulps(to, a, b);
      case VectorOp::div: return vdivps(to, a, b);
      case VectorOp::min: return vminps(to, a, b);
      case VectorOp::max: return vmaxps(to, a, b);
      case VectorOp::mul_add: return mul_add(to, a, b, c);
      case VectorOp::sqrt: return vsqrtps(to, a);
      case VectorOp::floor:
        return is_avx512_ ? vrndscaleps(to, a, round_down_quietly)
                          : vroundps(to, a, round_down_quietly);
      case VectorOp::scale: return vscalefps(to, a, b);
      case VectorOp::bit_and: return vandps(to, a, b);
      case VectorOp::bit_or: return vorps(to, a, b);
      case VectorOp::bit_xor: return vxorps(to, a, b);
      case VectorOp::int_add: return vpaddd(to, a, b);
      case VectorOp::int_sub: return vpsubd(to, a, b);
      case VectorOp::int_mul: return vpmulld(to, a, b);
      case VectorOp::int_min: return vpminsd(to, a, b);
      case VectorOp::int_max: return vpmaxsd(to, a, b);
      case VectorOp::shift_left: return vpslld(to, a, detail);
      case VectorOp::shift_right: return vpsrad(to, a, detail);
      case VectorOp::to_int: return vcvttps2dq(to, a);
      case VectorOp::to_float: return vcvtdq2ps(to, a);
      case VectorOp::round_to_bf16: return widen_bf16(to, to, narrow_to_bf16(a));
      case VectorOp::select: return select(Comparison(detail), to, a, b, c, d);
      case VectorOp::call: return call_math(MathFunction(detail), to, a);
      default: throw std::logic_error("no machine code for a vector op");
    }
  }

  void mul_add(const Xmm& to, const Xmm& a, const Xmm& b, const Xmm& c) {
    if (to == a) return vfmadd213ps(to, b, c);
    if (to == b) return vfmadd213ps(to, a, c);
    if (to != c) vmovaps(to, c);
    vfmadd231ps(to, a, b);
  }

  template <class Mask>
  void compare(Comparison comparison, const Mask& mask, const Xmm& a, const Xmm& b) {
    switch (comparison) {
      case Comparison::equal: return vcmpeqps(mask, a, b);
      case Comparison::less: return vcmpltps(mask, a, b);
      case Comparison::less_or_equal: return vcmpleps(mask, a, b);
      case Comparison::int_equal: return vpcmpeqd(mask, a, b);
      case Comparison::int_less: return vpcmpgtd(mask, b, a);
    }
  }

  void select(Comparison comparison, const Xmm& to, const Xmm& a, const Xmm& b, const Xmm& yes,
              const Xmm& no) {
    if (is_avx512_) {
      compare(comparison, k2, a, b);
      vblendmps(to | k2, no, yes);
    } else {
      compare(comparison, temporary(), a, b);
      vblendvps(to, no, yes, temporary());
    }
  }

  /// Only processors with AVX-512's bf16 instructions ever compute in that type.
  Xbyak::Ymm narrow_to_bf16(const Xmm& value) {
    const Xbyak::Ymm halves(registers());
    vcvtneps2bf16(halves, value);
    return halves;
  }

  void widen_bf16(const Xmm& to, const Xmm& masked_to, const Xbyak::Operand& halves) {
    vpmovzxwd(masked_to, halves);
    vpslld(to, to, 16);
  }

  void call_math(MathFunction function, const Xmm& to, const Xmm& x) {
    vmovaps(ptr[rsp], x);
    mov(rdi, rsp);
    mov(esi, lanes_);
    mov(rax, reinterpret_cast<uintptr_t>(math_kernel(function)));
    call(rax);
    load_pointers();
    vmovaps(to, ptr[rsp]);
  }

  Xbyak::Reg64 pointer_to(int port) {
    if (pointers_.contains(port)) return pointers_[port];
    mov(rax, ptr[rbx + 8 * port]);
    return rax;
  }

  /// The address of one of the unrolled vectors.
  RegExp locate(int port, int place) {
    const auto bytes = static_cast<int>(size_of(ports_[port].dtype));
    const int offset = place * lanes_ * bytes;
    const Xbyak::Reg64 index = ports_[port].kind == VectorPort::Kind::ring ? r15 : r12;
    const RegExp address = pointer_to(port) + index * bytes + offset;
    if (ports_[port].kind == VectorPort::Kind::stream && offset % 64 == 0) {
      const auto streams = std::ranges::count(ports_, VectorPort::Kind::stream, &VectorPort::kind);
      prefetcht0(ptr[address + prefetched_bytes / streams]);
    }
    return address;
  }

  /// Puts the mask in k1, or for AVX2 in the temporary. Returns the mask register to use.
  Xbyak::Opmask set_mask() {
    if (!is_masked_) return k0;
    if (is_avx512_) {
      mov(ecx, -1);
      bzhi(ecx, ecx, r14d);
      kmovw(k1, ecx);
    } else {
      lea(rcx, ptr[rip + masks_]);
      imul(rax, r14, -4);
      vmovups(temporary(), ptr[rcx + rax + vector_bytes_]);
    }
    return k1;
  }

  /// AVX2 cannot mask bytes, so the last bools pass through the stack.
  void copy_bools(const RegExp& to, const RegExp& from) {
    lea(rcx, ptr[to]);
    lea(rsi, ptr[from]);
    mov(rdi, rcx);
    mov(rcx, r14);
    rep();
    movsb();
    load_pointers();
  }

  void load(const Xmm& to, int port, int place) {
    const auto [kind, dtype] = ports_[port];
    if (kind == VectorPort::Kind::scalar) return vbroadcastss(to, ptr[pointer_to(port)]);
    const Xbyak::Opmask mask = set_mask();
    const RegExp from = locate(port, place);
    if (is_masked_ && !is_avx512_) {
      if (dtype != DType::boolean) return vmaskmovps(to, temporary(), ptr[from]);
      copy_bools(RegExp(rsp), from);
      return vpmovzxbd(to, ptr[rsp]);
    }
    const Xmm target = is_masked_ ? to | mask | T_z : to;
    if (dtype == DType::boolean) return vpmovzxbd(target, ptr[from]);
    dtype == DType::bfloat16 ? widen_bf16(to, target, ptr[from]) : vmovups(target, ptr[from]);
  }

  void store(const Xmm& value, int port, int place) {
    const DType dtype = ports_[port].dtype;
    const Xbyak::Opmask mask = set_mask();
    const RegExp to = locate(port, place);
    if (!is_avx512_ && dtype == DType::boolean) return store_bools_by_avx2(value, to);
    if (!is_avx512_ && is_masked_) return vmaskmovps(ptr[to], temporary(), value);
    const Xbyak::Address target = is_masked_ ? ptr[to] | mask : ptr[to];
    if (dtype == DType::boolean) return vpmovdb(target, value);
    dtype == DType::bfloat16 ? vmovdqu16(target, narrow_to_bf16(value)) : vmovups(target, value);
  }

  void store_bools_by_avx2(const Xmm& value, const RegExp& to) {
    const Xmm packed(registers());
    vextracti128(packed, Xbyak::Ymm(value.getIdx()), 1);
    vpackssdw(packed, Xmm(value.getIdx()), packed);
    vpacksswb(packed, packed, packed);
    vmovq(ptr[is_masked_ ? RegExp(rsp) : to], packed);
    if (is_masked_) copy_bools(to, RegExp(rsp));
  }

  const std::vector<VectorPort>& ports_;
  int64_t ring_length_;
  std::map<int, Xbyak::Reg64> pointers_;  ///< The registers that hold the addresses of ports.
  bool is_avx512_ = has_avx512();
  int lanes_ = is_avx512_ ? 16 : 8;
  int vector_bytes_ = 4 * lanes_;
  bool is_masked_ = false;
  Label masks_;
  std::map<int32_t, Label> constants_;
};

MachineCode assemble(const VectorCode& code) {
  const Allocation groups = allocate_registers(code, LoopAssembler::registers(), 4);
  const Allocation singles = allocate_registers(code, LoopAssembler::registers(), 1);
  constexpr size_t most_step_bytes = 96;
  const size_t bytes = 512 + most_step_bytes * (groups.steps.size() + singles.steps.size());
  const std::shared_ptr<void> pages = write_code_pages(
      bytes, [&](void* start) { LoopAssembler(code, start, bytes).write(groups, singles); });
  return {reinterpret_cast<decltype(MachineCode::run)>(pages.get()), pages};
}

}  // namespace

MachineCode compile_vector_code(const VectorCode& code) {
  if (!has_avx2()) return {};
  thread_local LruCache<VectorCode, MachineCode> recent(128);
  return recent.get(code, [&] { return assemble(code); });
}

}  // namespace dagweft::onednn

#else

dagweft::onednn::MachineCode dagweft::onednn::compile_vector_code(const VectorCode& /*code*/) {
  return {};
}

#endif
