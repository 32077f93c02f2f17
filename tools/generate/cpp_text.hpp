#pragma once

#include <string>
#include <string_view>

// What the generators of C++ share.

namespace dagweft {

inline constexpr std::string_view generated_notice =
    "// Written by `./dev generate` from the definitions in ir/.\n// clang-format off\n";

/// A doc comment, wrapped to the width of a line.
std::string comment(std::string_view text, std::string_view indent);
/// `batch_norm` becomes `BatchNorm`.
std::string struct_name(std::string_view op);

}  // namespace dagweft
