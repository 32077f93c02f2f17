// XXH3 of 64 bits, as xxHash's specification defines it. It computes in int64, which wraps as
// uint64 does, since runtimes have more kernels for that type.

#include <dagweft/interop/export/tables/xxh3.hpp>

// For the secret and the primes.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include <dagweft/data/files.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr int64_t low_half = 0xFFFFFFFF;

int64_t secret_at(int64_t offset, size_t size = 8) {
  return static_cast<int64_t>(
      little_endian({reinterpret_cast<const char*>(XXH3_kSecret) + offset, size}));
}

Sizes multiples(int64_t step, int64_t count, int64_t first = 0) {
  Sizes values(count);
  for (int64_t index = 0; index < count; ++index) values[index] = first + index * step;
  return values;
}

/// What each byte of a little-endian number is worth.
Sizes byte_values(int64_t size) {
  Sizes values = multiples(8, size);
  for (int64_t& value : values) value = int64_t{1} << value;
  return values;
}

OnnxValue shift_left(const OnnxValue& x, int64_t bits) { return x * (int64_t{1} << bits); }

OnnxValue shift_right(const OnnxValue& x, const Operand& bits) {
  const OnnxValues operands = {cast(x, ElementType::uint64),
                               cast(bits.beside(x), ElementType::uint64)};
  return as_integers(call("BitShift", operands, {{"direction", "RIGHT"}}));
}

OnnxValue xor_shift(const OnnxValue& x, int64_t bits) { return x ^ shift_right(x, bits); }

OnnxValue rotate_left(const OnnxValue& x, int64_t bits) {
  return shift_left(x, bits) + shift_right(x, 64 - bits);
}

/// The lowest `size` bytes in reverse order.
OnnxValue byte_swap(const OnnxValue& x, int64_t size) {
  return dot(shift_right(unsqueeze(x, -1), multiples(-8, size, 8 * (size - 1))) & 255,
             byte_values(size));
}

/// ONNX Runtime's `ReduceSum` does not wrap, and its `MatMul` does.
OnnxValue wrapping_sum(const OnnxValue& x, int64_t count) { return dot(x, Sizes(count, 1)); }

/// The two halves of the 128-bit product, joined by xor.
OnnxValue folded_product(const OnnxValue& a, const OnnxValue& b) {
  const OnnxValue a_low = a & low_half;
  const OnnxValue b_low = b & low_half;
  const OnnxValue a_high = shift_right(a, 32);
  const OnnxValue b_high = shift_right(b, 32);
  const OnnxValue middle = a_high * b_low + shift_right(a_low * b_low, 32);
  const OnnxValue carry = shift_right((middle & low_half) + a_low * b_high, 32);
  return (a * b) ^ (a_high * b_high + shift_right(middle, 32) + carry);
}

OnnxValue avalanche(const OnnxValue& x) { return xor_shift(xor_shift(x, 37) * PRIME_MX1, 32); }

/// The spans whose lengths take one of the algorithm's ways.
struct SpanHasher {
  OnnxValue bytes;
  OnnxValue start;
  OnnxValue length;
  OnnxValue seed;

  OnnxValue read(const OnnxValue& places, int64_t size) const {
    return dot(take(bytes, unsqueeze(places, -1) + multiples(1, size)), byte_values(size));
  }
  OnnxValue read_last(int64_t size) const { return read(start + length - size, size); }

  OnnxValue up_to_3() const {
    const OnnxValue combined = take(bytes, start + length - 1) + shift_left(length, 8) +
                               shift_left(take(bytes, start), 16) +
                               shift_left(take(bytes, start + length / 2), 24);
    const OnnxValue keyed = combined ^ (seed + (secret_at(0, 4) ^ secret_at(4, 4)));
    return xor_shift(xor_shift(xor_shift(keyed, 33) * XXH_PRIME64_2, 29) * XXH_PRIME64_3, 32);
  }

  OnnxValue up_to_8() const {
    const OnnxValue mirrored = seed ^ shift_left(byte_swap(seed, 4), 32);
    const OnnxValue key = mirrored * -1 + (secret_at(8) ^ secret_at(16));
    const OnnxValue keyed = (read_last(4) + shift_left(read(start, 4), 32)) ^ key;
    const OnnxValue mixed = (keyed ^ rotate_left(keyed, 49) ^ rotate_left(keyed, 24)) * PRIME_MX2;
    return xor_shift((mixed ^ (shift_right(mixed, 35) + length)) * PRIME_MX2, 28);
  }

  OnnxValue up_to_16() const {
    const OnnxValue low = read(start, 8) ^ (seed + (secret_at(24) ^ secret_at(32)));
    const OnnxValue high = read_last(8) ^ (seed * -1 + (secret_at(40) ^ secret_at(48)));
    return avalanche(length + byte_swap(low, 8) + high + folded_product(low, high));
  }

  /// The sum over the chunks of 16 bytes that are used. Each has an offset in the span, and one in
  /// the secret.
  OnnxValue mixed_chunks(const OnnxValue& offsets, const Sizes& keys,
                         const OnnxValue& is_used) const {
    Sizes low_keys;
    Sizes high_keys;
    for (const int64_t key : keys) {
      low_keys.push_back(secret_at(key));
      high_keys.push_back(secret_at(key + 8));
    }
    const OnnxValue places = unsqueeze(start, 1) + where(is_used, offsets, 0);
    const OnnxValue seeds = unsqueeze(seed, 1);
    const OnnxValue mixed = folded_product(read(places, 8) ^ (seeds + low_keys),
                                           read(places + 8, 8) ^ (seeds * -1 + high_keys));
    return wrapping_sum(where(is_used, mixed, 0), std::ssize(keys));
  }

  /// Chunks from the start and from the end take turns.
  OnnxValue up_to_128() const {
    const OnnxValue lengths = unsqueeze(length, 1);
    const OnnxValue offsets =
        lengths * Sizes{0, 1, 0, 1, 0, 1, 0, 1} + Sizes{0, -16, 16, -32, 32, -48, 48, -64};
    const OnnxValue is_used = lengths > Sizes{0, 0, 32, 32, 64, 64, 96, 96};
    return avalanche(length * XXH_PRIME64_1 + mixed_chunks(offsets, multiples(16, 8), is_used));
  }

  OnnxValue up_to_240() const {
    const OnnxValue lengths = unsqueeze(length, 1);
    const auto whole_chunks = [&](int64_t first, const Sizes& keys) {
      const OnnxValue offsets = Operand(multiples(16, std::ssize(keys), first)).beside(bytes);
      return mixed_chunks(offsets, keys, offsets + 16 <= lengths);
    };
    const OnnxValue head = avalanche(length * XXH_PRIME64_1 + whole_chunks(0, multiples(16, 8)));
    const OnnxValue tail = mixed_chunks(lengths - 16, {119}, lengths > 0);
    return avalanche(head + whole_chunks(128, multiples(16, 7, 3)) + tail);
  }

  /// The secret as each seed changes it, in 24 words.
  OnnxValue seeded_secret() const {
    Sizes words;
    Sizes signs;
    for (int64_t word = 0; word < 24; ++word) {
      words.push_back(secret_at(8 * word));
      signs.push_back(word % 2 == 0 ? 1 : -1);
    }
    return unsqueeze(seed, 1) * signs + words;
  }

  /// Eight words of it, from an offset in bytes that is no multiple of 8.
  static OnnxValue keys_at(const OnnxValue& secret, int64_t offset) {
    const int64_t word = offset / 8;
    const int64_t bits = offset % 8 * 8;
    return shift_right(slice(secret, 1, word, word + 8), bits) +
           shift_left(slice(secret, 1, word + 1, word + 9), 64 - bits);
  }

  /// What a stripe of 64 bytes adds to the eight accumulators.
  OnnxValue stripe_at(const OnnxValue& offset, const OnnxValue& keys) const {
    const OnnxValue words = read(unsqueeze(start + offset, 1) + multiples(8, 8), 8);
    const OnnxValue keyed = words ^ keys;
    return take(words, Sizes{1, 0, 3, 2, 5, 4, 7, 6}, 1) +
           (keyed & low_half) * shift_right(keyed, 32);
  }

  OnnxValue longer() const {
    const OnnxValue secret = seeded_secret();
    const OnnxValue stripes = (length - 1) / 64;
    const auto add_stripe = [&](const OnnxValue& stripe, const OnnxValues& state) {
      const OnnxValue is_used = stripe < stripes;
      const OnnxValue keys = take(secret, stripe % 16 + multiples(1, 8), 1);
      const OnnxValue sums = state[0] + stripe_at(where(is_used, stripe * 64, 0), keys);
      const OnnxValue scrambled = (xor_shift(sums, 47) ^ slice(secret, 1, 16, 24)) * XXH_PRIME32_1;
      const OnnxValue next = where(equal(stripe % 16, 15), scrambled, sums);
      return OnnxValues{where(unsqueeze(is_used, 1), next, state[0])};
    };
    const std::array<uint64_t, 8> primes = XXH3_INIT_ACC;
    const OnnxValue first = unsqueeze(length, 1) * 0 + Sizes(primes.begin(), primes.end());
    const OnnxValue sums =
        bytes.builder->loop(reduce("ReduceMax", stripes, {0}, false), {first}, add_stripe)[0];
    const OnnxValue keyed =
        (sums + stripe_at(length - 64, keys_at(secret, 121))) ^ keys_at(secret, 11);
    const OnnxValue folded = folded_product(slice(keyed, 1, 0, 8, 2), slice(keyed, 1, 1, 8, 2));
    return avalanche(length * XXH_PRIME64_1 + wrapping_sum(folded, 4));
  }
};

}  // namespace

OnnxValue xxh3(const ByteSpans& spans, const OnnxValue& seeds) {
  using Way = std::pair<int64_t, OnnxValue (SpanHasher::*)() const>;
  OnnxValue hashes = seeds;
  int64_t done = 0;
  for (const Way& way : {Way{3, &SpanHasher::up_to_3}, Way{8, &SpanHasher::up_to_8},
                         Way{16, &SpanHasher::up_to_16}, Way{128, &SpanHasher::up_to_128},
                         Way{240, &SpanHasher::up_to_240}, Way{INT32_MAX, &SpanHasher::longer}}) {
    const OnnxValue goes_this_way = spans.lengths > done && spans.lengths <= way.first;
    hashes = if_any(goes_this_way, hashes, [&] {
      const OnnxValue places = places_of(goes_this_way);
      const SpanHasher hasher{spans.bytes, take(spans.starts, places), take(spans.lengths, places),
                              take(seeds, places)};
      return put(hashes, places, (hasher.*way.second)());
    });
    done = way.first;
  }
  return hashes;
}

}  // namespace dagweft::interop::exporter
