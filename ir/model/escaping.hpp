#pragma once

#include <algorithm>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// So that names from the data, such as the prices `$` and `$$`, are not taken for vars.
inline void escape_dollars(Json& json) {
  if (json.is_text() && json.text().starts_with('$')) json = '$' + json.text();
  if (json.is_list()) std::ranges::for_each(json.list(), escape_dollars);
  if (json.is_object()) std::ranges::for_each(json.object(), escape_dollars, &Member::value);
}

}  // namespace dagweft
