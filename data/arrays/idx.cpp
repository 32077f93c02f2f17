#include <fmt/format.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/support/diagnostic.hpp>

// Two zero bytes, the type, the rank, then the sizes and the elements, all big-endian.

namespace dagweft {
namespace {

std::optional<Element> idx_element(char code) {
  using Kind = Element::Kind;
  switch (code) {
    case 0x08: return Element{Kind::unsigned_integer, 1, true};
    case 0x09: return Element{Kind::signed_integer, 1, true};
    case 0x0b: return Element{Kind::signed_integer, 2, true};
    case 0x0c: return Element{Kind::signed_integer, 4, true};
    case 0x0d: return Element{Kind::floating, 4, true};
    case 0x0e: return Element{Kind::floating, 8, true};
    default: return std::nullopt;
  }
}

}  // namespace

ArrayHeader idx_header(const std::string& name, std::string_view file) {
  if (file.empty()) throw Error(fmt::format("{} is empty", name));
  if (file.size() < 4 || file[0] != 0 || file[1] != 0 || !idx_element(file[2])) {
    throw Error(fmt::format("{} is neither an IDX nor an .npy file", name));
  }
  const size_t header_size = 4 + 4 * big_endian(file.substr(3, 1));
  if (file.size() < header_size) throw Error(fmt::format("{} is cut short in its header", name));
  Sizes shape;
  for (size_t at = 4; at < header_size; at += 4) {
    shape.push_back(static_cast<int64_t>(big_endian(file.substr(at, 4))));
  }
  return {header_size, *idx_element(file[2]), shape};
}

}  // namespace dagweft
