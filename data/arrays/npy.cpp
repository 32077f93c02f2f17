#include <charconv>
#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/support/diagnostic.hpp>

// The magic, a version, the header's length, and a Python dictionary such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.

namespace dagweft {
namespace {

Error damaged_npy(const std::string& name) {
  return Error(fmt::format("{} has a damaged .npy header", name));
}

/// The rest of the header, from that key's value on.
std::string_view npy_value(std::string_view header, std::string_view key, const std::string& name) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) throw damaged_npy(name);
  return header.substr(start);
}

Element npy_element(std::string_view value, const std::string& name) {
  using Kind = Element::Kind;
  static const std::map<std::string_view, Kind> kinds = {
      {"b1", Kind::boolean},          {"u1", Kind::unsigned_integer},
      {"u2", Kind::unsigned_integer}, {"u4", Kind::unsigned_integer},
      {"u8", Kind::unsigned_integer}, {"i1", Kind::signed_integer},
      {"i2", Kind::signed_integer},   {"i4", Kind::signed_integer},
      {"i8", Kind::signed_integer},   {"f2", Kind::floating},
      {"f4", Kind::floating},         {"f8", Kind::floating}};
  const std::string help = "convert it with `.astype(\"float32\")`, or save it as a table";
  if (value.starts_with('[')) {
    throw Error(fmt::format("{} holds records, not plain numbers", name), {}, help);
  }
  const std::string_view type = value.substr(1, value.find(value[0], 1) - 1);
  if (type.size() < 2) throw damaged_npy(name);
  if (const auto found = kinds.find(type.substr(1)); found != kinds.end()) {
    return {found->second, type[2] - '0', type[0] == '>'};
  }
  std::string held = fmt::format("the type `{}`", type);
  if (type[1] == 'O') held = "Python objects";
  if (type[1] == 'U' || type[1] == 'S') held = "text";
  if (type[1] == 'c') held = "complex numbers";
  throw Error(fmt::format("{} holds {}, not plain numbers", name, held), {}, help);
}

Sizes npy_shape(std::string_view value, const std::string& name) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) throw damaged_npy(name);
  Sizes shape;
  // Python 2 wrote an L after each size.
  for (size_t at = 1; (at = value.find_first_not_of(", L", at)) < end;) {
    int64_t size = 0;
    const auto [stop, fault] = std::from_chars(value.data() + at, value.data() + end, size);
    if (fault != std::errc() || size < 0) throw damaged_npy(name);
    shape.push_back(size);
    at = stop - value.data();
  }
  return shape;
}

}  // namespace

ArrayHeader npy_header(const std::string& name, std::string_view file) {
  if (file.size() < 12) throw damaged_npy(name);
  const size_t start = file[6] == 1 ? 10 : 12;
  const size_t length = little_endian(file.substr(8, start - 8));
  if (length > file.size() - start) throw damaged_npy(name);
  const std::string_view header = file.substr(start, length);
  const bool is_fortran = npy_value(header, "fortran_order", name).starts_with("True");
  return {start + length, npy_element(npy_value(header, "descr", name), name),
          npy_shape(npy_value(header, "shape", name), name),
          is_fortran ? StoredArray::Order::column_major : StoredArray::Order::row_major};
}

void write_elements(std::ostream& out, const Array& array) { out << bytes_of(array.bytes()); }

void write_npy_header(std::ostream& out, const ArrayEntry& entry) {
  const Sizes& shape = entry.shape;
  const DType dtype = entry.dtype;
  const char* real = entry.is_written_as_doubles ? "<f8" : "<f4";
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  dtype == DType::float32 ? real : (dtype == DType::int32 ? "<i4" : "|b1"),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes.
  header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');
  out << npy_magic;
  out.put(1)
      .put(0)
      .put(static_cast<char>(header.size()))
      .put(static_cast<char>(header.size() >> 8));
  out << header;
}

}  // namespace dagweft
