#include <dagweft/backend/onednn/about.hpp>

#include <fmt/format.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <cctype>

namespace dagweft::onednn {

std::string library_version() {
  const dnnl_version_t& loaded = *dnnl_version();
  return fmt::format("{}.{}.{}", loaded.major, loaded.minor, loaded.patch);
}

std::string instruction_set() {
  std::string name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  constexpr std::string_view prefix = "cpu_isa_";
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

}  // namespace dagweft::onednn
