// ir/op_id.hpp and ir/op_id.cpp

#include <fmt/format.h>

#include <set>

#include <dagweft/ir/op.hpp>

#include "cpp_text.hpp"
#include "generators.hpp"

namespace dagweft {
namespace {

/// A line for each name, in alphabetical order.
std::string name_lines(fmt::format_string<const std::string_view&> line) {
  std::set<std::string_view> names;
  for (const OpDef& op : all_ops()) names.insert(op.name);
  std::string text;
  for (const std::string_view& name : names) text += fmt::format(line, name);
  return text;
}

}  // namespace

std::string op_id_header() {
  return fmt::format(R"({}#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace dagweft {{

/// Identifies an op by its name, so a layer shares its id with a graph op of the same name. An op
/// that is not listed here gets one of the numbers that follow. Numbers are never stored.
enum class OpId : uint16_t {{
{}}};

/// The names of the ids above, in their order.
std::span<const std::string_view> listed_op_names();

}}  // namespace dagweft
)",
                     generated_notice, name_lines("  {},\n"));
}

std::string op_id_source() {
  return fmt::format(R"({}#include <dagweft/ir/op_id.hpp>

namespace dagweft {{

std::span<const std::string_view> listed_op_names() {{
  static constexpr std::string_view names[] = {{
{}  }};
  return names;
}}

}}  // namespace dagweft
)",
                     generated_notice, name_lines("      \"{}\",\n"));
}

}  // namespace dagweft
