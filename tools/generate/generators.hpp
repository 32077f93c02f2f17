#pragma once

#include <string>
#include <string_view>

// Each returns the whole text of a file that follows from the definitions of ops and settings.

namespace dagweft {

inline constexpr std::string_view generated_notice =
    "// Written by `./dev generate` from the definitions in ir/.\n// clang-format off\n";

std::string op_id_header();
std::string op_id_source();
std::string model_schema();
std::string op_reference_page();
std::string ops_header();
std::string ops_source();
std::string train_settings_header();

}  // namespace dagweft
