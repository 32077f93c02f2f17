#pragma once

#include <string_view>

namespace dagweft::importer {

/// Refuses a model that has more nodes or entries than the limits. They are counted before parsing,
/// since an entry of two bytes takes hundreds once parsed. Returns false if the bytes are damaged.
bool passes_size_check(std::string_view bytes);

}  // namespace dagweft::importer
