#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Buffers and variables are parts of a few large mappings, so one that is overrun spills into the
// next, where no tool would see it.

namespace dagweft::onednn {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool has_address_sanitizer = true;
#else
inline constexpr bool has_address_sanitizer = false;
#endif

inline constexpr int64_t guard_bytes = 256;

/// Has AddressSanitizer, if it is built in, stop whatever touches those bytes.
void forbid_access(const std::byte* start, int64_t bytes);

/// Fills the guards at those offsets with NaN, and forbids access to them.
void raise_guards(std::byte* arena, std::span<const int64_t> offsets);
/// Throws a std::logic_error if one was written, as by oneDNN, which no sanitizer sees into.
void lower_guards(const std::byte* arena, std::span<const int64_t> offsets);

}  // namespace dagweft::onednn
