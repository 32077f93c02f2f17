#pragma once

#include <string>
#include <string_view>

namespace dagweft {

/// With each `%XX` replaced by its byte. Any other `%` stays.
std::string percent_decoded(std::string_view text);

}  // namespace dagweft
