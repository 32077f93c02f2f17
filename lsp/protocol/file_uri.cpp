#include <dagweft/lsp/protocol/file_uri.hpp>

#include <fmt/format.h>

#include <dagweft/support/text.hpp>
#include <dagweft/support/uri.hpp>

namespace dagweft::lsp {

std::filesystem::path path_of_uri(std::string_view uri) {
  for (const std::string_view start : {"file:///", "file://localhost/", "file:/"}) {
    if (lower_case(std::string(uri.substr(0, start.size()))) != start) continue;
    const std::string_view path = uri.substr(start.size() - 1);
    if (path.starts_with("//")) return {};
    return std::filesystem::path(percent_decoded(path)).lexically_normal();
  }
  return {};
}

std::string uri_of_path(const std::filesystem::path& path) {
  std::string uri = "file://";
  for (const unsigned char byte : path.native()) {
    const bool is_plain = (byte < 0x80 && std::isalnum(byte)) ||
                          std::string_view("/-._~").find(byte) != std::string_view::npos;
    uri += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace dagweft::lsp
