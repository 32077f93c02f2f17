#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Buffers and variables lie side by side in a few large mappings, so no sanitizer would see one
// overrun into the next. Guards between them catch that.

namespace dagweft::onednn {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool has_address_sanitizer = true;
#else
inline constexpr bool has_address_sanitizer = false;
#endif

inline constexpr int64_t guard_bytes = 256;

/// Makes AddressSanitizer, if it is built in, report any access to those bytes.
void forbid_access(const std::byte* start, int64_t bytes);

/// Fills the guards at those offsets with NaN, and forbids access to them.
void raise_guards(std::byte* arena, std::span<const int64_t> offsets);
/// Throws a std::logic_error if a guard was overwritten. This also catches oneDNN's generated code,
/// which no sanitizer instruments.
void lower_guards(const std::byte* arena, std::span<const int64_t> offsets);

}  // namespace dagweft::onednn
