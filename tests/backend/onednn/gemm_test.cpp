#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/memory/pages.hpp>
#include <dagweft/backend/onednn/primitives/gemm.hpp>

namespace dagweft::onednn {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

float nearest_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

/// Matrices of small whole numbers, whose products and sums are exact in any order. The gaps
/// between them hold NaN, so a kernel must neither use nor change those.
struct Stack {
  Matrices::Strides strides;
  int64_t element_bytes;
  std::vector<float> values;
  std::vector<std::byte> memory;

  Stack(const Matrices& layout, int64_t count, int64_t rows, int64_t columns, int64_t bytes,
        std::mt19937& random)
      : strides(layout.strides(rows, columns)),
        element_bytes(bytes),
        values(count * strides.matrix + 32, not_a_number) {
    for (int64_t matrix = 0; matrix < count; ++matrix) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column)
          at(matrix, row, column) = static_cast<float>(random() % 9) - 4;
      }
    }
  }

  float& at(int64_t matrix, int64_t row, int64_t column) {
    return values[matrix * strides.matrix + row * strides.row + column * strides.column];
  }

  /// A bf16 is the upper half of an f32.
  void* store() {
    memory.resize(values.size() * element_bytes);
    for (size_t index = 0; index < values.size(); ++index) {
      std::memcpy(&memory[index * element_bytes],
                  reinterpret_cast<std::byte*>(&values[index] + 1) - element_bytes, element_bytes);
    }
    return memory.data();
  }

  int64_t differences_from_memory() const {
    int64_t differences = 0;
    for (size_t index = 0; index < values.size(); ++index) {
      float stored = 0;
      std::memcpy(reinterpret_cast<std::byte*>(&stored + 1) - element_bytes,
                  &memory[index * element_bytes], element_bytes);
      differences += stored != values[index] && !(std::isnan(stored) && std::isnan(values[index]));
    }
    return differences;
  }
};

float after_post_ops(const Gemm& gemm, float sum, std::vector<Stack>& operands, int64_t matrix,
                     int64_t row, int64_t column) {
  auto operand = operands.begin();
  for (const PostOp op : gemm.post_ops) {
    const float other = has_operand(op) ? (operand++)->at(matrix, row, column) : 0;
    if (op == PostOp::add) sum += other;
    if ((op == PostOp::relu && sum < 0) || (op == PostOp::relu_backward && other <= 0)) sum = 0;
  }
  return gemm.result == Precision::bf16 && !std::isnan(sum) ? nearest_bf16(sum) : sum;
}

void run_gemm(const Gemm& gemm, std::vector<void*> addresses) {
  std::vector<std::byte> packed;
  if (gemm.packed) {
    packed.resize(packed_bytes(gemm));
    const Primitive packing = make_packing(gemm, 1);
    std::vector<std::byte> scratch(packing.scratch_bytes);
    packing(0, scratch.data(), {addresses[1], packed.data()});
    addresses[1] = packed.data();
  }
  const Kernel product = make_gemm(gemm, 1).kernel();
  std::vector<std::byte> scratch(product.scratch_bytes + 64, std::byte{0xff});
  const std::array<std::span<const std::byte>, 2> upcoming = {packed, scratch};
  product.run({.operands = addresses.data(), .scratch = scratch.data(), .upcoming = upcoming});
  CHECK(std::count(scratch.end() - 64, scratch.end(), std::byte{0xff}) == 64);
}

void check_gemm(const Gemm& g, std::mt19937& random) {
  INFO(fmt::format("{} of {}x{}x{}, transposed {} {}, leading {} {} {}, bytes {} {} {}, packed {}",
                   g.count, g.m, g.k, g.n, g.a.transposed, g.b.transposed, g.a.leading, g.b.leading,
                   g.c.leading, g.operand_bytes(), g.b_bytes(), g.c_bytes(), g.packed));
  Stack a(g.a, g.count, g.m, g.k, g.operand_bytes(), random);
  Stack b(g.b, g.count, g.k, g.n, g.packed ? float_bytes : g.b_bytes(), random);
  Stack c(g.c, g.count, g.m, g.n, g.c_bytes(), random);
  Stack bias({}, 1, 1, g.n, float_bytes, random);
  // It must reach its own row of the result, through any relu, and no other.
  if (g.m > 2) a.at(0, 1, 0) = not_a_number;
  std::vector<Stack> operands;
  for (const PostOp op : g.post_ops) {
    if (!has_operand(op)) continue;
    operands.emplace_back(g.c, g.count, g.m, g.n, g.c_bytes(), random).at(0, 0, 0) = not_a_number;
  }
  std::vector<void*> addresses = {a.store(), b.store(), c.store()};
  if (g.bias) addresses.push_back(bias.store());
  for (Stack& operand : operands) addresses.push_back(operand.store());
  run_gemm(g, addresses);

  for (int64_t index = 0; index < g.count * g.m * g.n; ++index) {
    const int64_t matrix = index / g.n / g.m;
    const int64_t row = index / g.n % g.m;
    const int64_t column = index % g.n;
    float& result = c.at(matrix, row, column);
    float sum = (g.accumulate ? result : 0) + (g.bias ? bias.at(0, 0, column) : 0);
    const float* left = &a.at(matrix, row, 0);
    const float* right = &b.at(matrix, 0, column);
    for (int64_t step = 0; step < g.k; ++step)
      sum += left[step * a.strides.column] * right[step * b.strides.row];
    result = after_post_ops(g, sum, operands, matrix, row, column);
  }
  CHECK(c.differences_from_memory() == 0);
}

/// Any options that go together, for a product of those sizes.
Gemm with_random_options(Gemm gemm, std::mt19937& random) {
  const auto chance = [&](unsigned odds) { return random() % odds == 0; };
  const auto gap = [&](int64_t length) { return chance(2) ? length + 1 + random() % 20 : 0; };
  gemm.a.transposed = chance(2);
  gemm.b.transposed = chance(2);
  gemm.a.leading = gap(gemm.a.transposed ? gemm.m : gemm.k);
  gemm.b.leading = gap(gemm.b.transposed ? gemm.k : gemm.n);
  gemm.c.leading = gap(gemm.n);
  if (has_native_bf16() && chance(2)) {
    gemm.precision = Precision::bf16;
    gemm.rounds_b = chance(2);
  }
  if (has_native_bf16() && generates_products(gemm.precision) && chance(3))
    gemm.result = Precision::bf16;
  gemm.accumulate = chance(4);
  if (chance(3)) gemm.upcoming_bytes = 3 * gemm.m * gemm.n * float_bytes;
  if (gemm.count > 1) return gemm;
  gemm.bias = chance(2);
  gemm.packed = chance(3) && packed_bytes(gemm) > 0;
  const std::vector<PostOp> possible = possible_post_ops(gemm);
  for (const PostOp op : {PostOp::add, PostOp::relu_backward, PostOp::add, PostOp::relu}) {
    if (!gemm.accumulate && std::ranges::count(possible, op) && chance(3))
      gemm.post_ops.push_back(op);
  }
  return gemm;
}

TEST_CASE("gemm: products of any size, layout, type and epilogue are exact on whole numbers") {
  match_onednn_isa();
  const SerialOneDnn serial;
  std::mt19937 random(1);
  const auto up_to = [&](unsigned most) { return static_cast<int64_t>(1 + random() % most); };
  for (int trial = 0; trial < 600; ++trial) {
    const int64_t count = trial % 5 == 0 ? 3 : 1;
    check_gemm(with_random_options({count, up_to(30), up_to(40), up_to(90)}, random), random);
  }
  // These have several blocks along one axis or two, and the largest are prefetched. The last
  // three are a shallow one, and two of a matrix and a vector.
  for (int trial = 0; trial < 8; ++trial) {
    for (const Gemm& sizes : {Gemm{1, up_to(7), 1000 + up_to(200), 64 + up_to(30)},
                              Gemm{2, 512 + up_to(30), up_to(5), 64 + up_to(9)},
                              Gemm{1, 512 + up_to(30), 512 + up_to(30), up_to(3)},
                              Gemm{1, up_to(30), up_to(20), 2048 + up_to(9)}, Gemm{1, 1, 200, 100},
                              Gemm{1, 100, 200, 1}})
      check_gemm(with_random_options(sizes, random), random);
  }
}

TEST_CASE("gemm: operands whose rows would evict each other are copied") {
  match_onednn_isa();
  const SerialOneDnn serial;
  std::mt19937 random(2);
  check_gemm({1, 67, 70, 69, {true, 1 << 14}, {false, 1 << 14}}, random);
}

TEST_CASE("gemm: rows may be gigabytes apart") {
  match_onednn_isa();
  const SerialOneDnn serial;
  // Only the few pages that are touched take memory.
  constexpr int64_t apart = (1 << 29) + 16;
  const Pages pages(2 * apart * float_bytes);
  auto* a = reinterpret_cast<float*>(pages.data());
  float* b = a + 2;
  float* c = a + 4;
  for (const bool transposed : {false, true}) {
    a[0] = 1, a[1] = 2, a[apart] = 3, a[apart + 1] = 4;
    b[0] = 5, b[1] = 6, b[apart] = 7, b[apart + 1] = 8;
    run_gemm({1, 2, 2, 2, {transposed, apart}, {false, apart}, {false, apart}}, {a, b, c});
    CHECK(std::vector{c[0], c[1], c[apart], c[apart + 1]} ==
          (transposed ? std::vector{26.F, 30.F, 38.F, 44.F} : std::vector{19.F, 22.F, 43.F, 50.F}));
  }
}

}  // namespace
}  // namespace dagweft::onednn
