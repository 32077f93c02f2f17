#pragma once

#include <string_view>

namespace dagweft::importer {

/// Refuses the bytes of a model that has more nodes or entries than the limits. Parsed, an entry of
/// two bytes takes hundreds, so they are counted first. False if they are damaged.
bool passes_census(std::string_view bytes);

}  // namespace dagweft::importer
