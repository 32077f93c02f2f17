#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <dagweft/ir/types.hpp>

// The body of a fused loop, as straight-line code over vectors whose lanes have 32 bits.

namespace dagweft::onednn {

enum class VectorOp : uint8_t {
  constant,  ///< Of the bits in `detail`.
  load,      ///< From the port in `detail`.
  store,     ///< Likewise.
  add,
  sub,
  mul,
  div,
  min,  ///< As on x86, it gives its second operand if either is NaN. So does `max`.
  max,
  mul_add,
  sqrt,
  floor,
  scale,  ///< `a * 2^b`, for a whole `b`.
  bit_and,
  bit_or,
  bit_xor,
  int_add,
  int_sub,
  int_mul,
  int_min,
  int_max,
  shift_left,  ///< By `detail` bits.
  shift_right,
  to_int,  ///< Truncates a float that is in range.
  to_float,
  round_to_bf16,
  select,  ///< `a ? b` by the Comparison in `detail` chooses between `c` and `d`.
  call,    ///< Of the MathFunction in `detail`.
};

enum class Comparison : uint8_t { equal, less, less_or_equal, int_equal, int_less };

/// What Highway's library computes. The logarithms are defined only above their poles.
enum class MathFunction : uint8_t { log, log1p, expm1, sin, cos };

struct Instruction {
  static constexpr int none = -1;

  VectorOp op;
  /// The positions of the instructions that compute them.
  std::array<int, 4> operands = {none, none, none, none};
  int32_t detail = 0;

  auto operator<=>(const Instruction& other) const = default;
};

/// Memory that the code reads or writes. In a lane, a bool is an int32 and a bfloat16 a float.
struct VectorPort {
  enum class Kind : uint8_t {
    scalar,  ///< One element, which all lanes share.
    array,
    stream,  ///< An array that may be in main memory, and so is prefetched.
    ring,    ///< An array that starts again after `ring_length` elements.
  };

  Kind kind = Kind::array;
  DType dtype = DType::float32;

  bool operator==(const VectorPort& other) const = default;
};

/// The stores come last, so a result may overwrite an operand.
struct VectorCode {
  /// The most elements that are computed at once.
  static constexpr int64_t group_length = 64;

  std::vector<VectorPort> ports;
  std::vector<Instruction> instructions;
  int64_t ring_length = 1;  ///< A multiple of `group_length`, unless no run passes the rings' end.

  bool operator==(const VectorCode& other) const = default;
};

}  // namespace dagweft::onednn
