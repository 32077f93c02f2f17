#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/kernels/interpreter.hpp>
#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/loop/formulas.hpp>
#include <dagweft/backend/onednn/loop/machine_code.hpp>
#include <dagweft/backend/onednn/loop/registers.hpp>

namespace dagweft::onednn {
namespace {

/// A random chain of formulas over ports of every kind. Late operands come from anywhere in it, so
/// long chains hold more values than there are registers.
class RandomLoop {
 public:
  static constexpr int64_t longest = 300;

  explicit RandomLoop(uint32_t seed) : random_(seed) {
    code.ring_length = 2 * VectorCode::group_length;
    for (size_t count = 1 + below(12); count > 0; --count) add_load();
    for (size_t count = below(2) ? below(8) : below(120); count > 0; --count) add_formula();
    std::vector<Tracer::Store> stores;
    for (size_t count = 1 + below(values_.size() / 3 + 1); count > 0; --count) {
      const DType dtype = random_type();
      const Traced value = dtype == DType::boolean ? truth(any() < any()) : any();
      stores.push_back({add_port({VectorPort::Kind::array, dtype}), value.position});
    }
    code.instructions = tracer_.finish(stores);
  }

  VectorCode code;
  std::vector<std::vector<std::byte>> memory;

 private:
  size_t below(size_t count) { return random_() % count; }
  Traced any() { return values_[below(values_.size())]; }
  DType random_type() {
    if (has_native_bf16() && below(4) == 0) return DType::bfloat16;
    return below(4) == 0 ? DType::boolean : DType::float32;
  }

  int add_port(VectorPort port) {
    std::vector<std::byte>& bytes = memory.emplace_back(longest * size_of(port.dtype));
    for (int64_t index = 0; index < longest; ++index) {
      const float value = std::uniform_real_distribution<float>(-3, 3)(random_);
      const uint32_t bits =
          port.dtype == DType::boolean ? value > 0 : std::bit_cast<uint32_t>(value);
      const uint32_t element = port.dtype == DType::bfloat16 ? bits >> 16 : bits;
      std::memcpy(&bytes[index * size_of(port.dtype)], &element, size_of(port.dtype));
    }
    code.ports.push_back(port);
    return static_cast<int>(code.ports.size() - 1);
  }

  void add_load() {
    using Kind = VectorPort::Kind;
    const Kind kind = std::array{Kind::scalar, Kind::ring, Kind::array, Kind::stream}[below(4)];
    const DType dtype = kind == Kind::scalar || kind == Kind::ring ? DType::float32 : random_type();
    const Traced value = tracer_.load(add_port({kind, dtype}));
    values_.push_back(dtype == DType::boolean ? apply(OpId::cast, DType::int32, {value}) : value);
  }

  static Traced apply(OpId op, DType dtype, const std::vector<Traced>& operands) {
    return find_formula(op, dtype)(operands);
  }

  void add_formula() {
    constexpr std::array for_floats = {OpId::add,     OpId::sub,  OpId::mul,  OpId::minimum,
                                       OpId::maximum, OpId::tanh, OpId::gelu, OpId::sin,
                                       OpId::sign,    OpId::erf,  OpId::neg,  OpId::silu_backward,
                                       OpId::log1p,   OpId::pow};
    constexpr std::array for_ints = {OpId::add, OpId::sub,  OpId::mul,     OpId::abs,    OpId::le,
                                     OpId::ne,  OpId::sign, OpId::minimum, OpId::maximum};
    if (below(5) != 0) {
      const OpId op = for_floats[below(for_floats.size())];
      // Magnitudes keep logarithms and powers clear of NaN, whose bits are not specified.
      const Traced first = op == OpId::log1p || op == OpId::pow ? Abs(any()) + 0.5F : any();
      const Traced result = apply(op, DType::float32, {first, any()});
      return values_.push_back(Min(Max(result, -8), 8));
    }
    const auto whole = [&] { return apply(OpId::cast, DType::float32, {any()}); };
    const Traced result = apply(for_ints[below(for_ints.size())], DType::int32, {whole(), whole()});
    values_.push_back(apply(OpId::where, DType::float32,
                            {whole(), any(), apply(OpId::cast, DType::int32, {result})}));
  }

  std::mt19937 random_;
  Tracer tracer_;
  std::vector<Traced> values_;
};

std::vector<void*> addresses_of(std::vector<std::vector<std::byte>>& memory) {
  std::vector<void*> addresses(memory.size());
  std::ranges::transform(memory, addresses.begin(), [](auto& bytes) { return bytes.data(); });
  return addresses;
}

TEST_CASE("loop: machine code gives the interpreter's bits, and writes nothing past the end") {
  if (!has_avx2()) return;
  match_onednn_isa();
  int spilling = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const RandomLoop loop(seed);
    const int64_t length = 1 + seed * 7 % (RandomLoop::longest - 1);
    auto compiled = loop.memory;
    auto interpreted = loop.memory;
    std::vector<std::byte> scratch(interpreter_scratch_bytes(loop.code));
    compile_vector_code(loop.code).run(addresses_of(compiled).data(), length);
    interpret(loop.code, addresses_of(interpreted).data(), length, scratch.data());
    CHECK((compiled == interpreted));
    spilling += allocate_registers(loop.code, 31, 1).stack_slots > 0;
  }
  CHECK(spilling > 20);
}

TEST_CASE("loop: an activation and its gradient share one exponential, and stay in registers") {
  Tracer tracer;
  const Traced x = tracer.load(0);
  const Traced y = find_formula(OpId::silu)({{x}});
  const Traced gradient = find_formula(OpId::silu_backward)({{tracer.load(1), x}});
  const VectorCode code{std::vector<VectorPort>(4),
                        tracer.finish({{{2, y.position}, {3, gradient.position}}})};
  CHECK(std::ranges::count(code.instructions, VectorOp::div, &Instruction::op) == 1);
  const Allocation allocation = allocate_registers(code, 31, 4);
  CHECK(allocation.unroll == 4);
  CHECK(allocation.stack_slots == 0);
}

}  // namespace
}  // namespace dagweft::onednn
