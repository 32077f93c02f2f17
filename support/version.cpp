#include <dagweft/support/version.hpp>

#include <fmt/format.h>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

std::string_view version() { return DAGWEFT_VERSION; }

void require_readable_version(std::string_view what, const Json& version, int64_t newest) {
  if (!version.is_number() || version.number() <= static_cast<double>(newest)) return;
  throw Error(Code::version,
              fmt::format("{} is of version {}, but this dagweft reads version {}", what,
                          to_string(version), newest),
              version.span, "use a newer dagweft");
}

}  // namespace dagweft
