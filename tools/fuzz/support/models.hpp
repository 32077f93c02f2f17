#pragma once

#include <algorithm>

#include <dagweft/ir/model/limits.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::fuzz {

/// Whether a model asks for so many copies, within the limit, that building them would take all the
/// time.
inline bool is_long(const Json& json) {
  if (json.is_list()) return std::ranges::any_of(json.list(), is_long);
  return json.is_object() && std::ranges::any_of(json.object(), [](const Member& member) {
           const bool counts_copies = member.key == "repeat" || member.key == "num_layers";
           if (!counts_copies || !member.value.is_number()) return is_long(member.value);
           return member.value.number() > 20 && member.value.number() <= max_nodes;
         });
}

}  // namespace dagweft::fuzz
