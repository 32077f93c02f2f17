#include <dagweft/runtime/c/c_arguments.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/text/unicode.hpp>

namespace dagweft {
namespace {

/// In the order of `dagweft_dtype`.
constexpr std::array<Element, 6> c_elements = {{{Element::Kind::floating, 4},
                                                {Element::Kind::floating, 8},
                                                {Element::Kind::signed_integer, 4},
                                                {Element::Kind::signed_integer, 8},
                                                {Element::Kind::unsigned_integer, 1},
                                                {Element::Kind::boolean, 1}}};

ArrayView view_of(const dagweft_array& array) {
  const auto refuse = [&](std::string_view fault) {
    throw Error(Code::usage, fmt::format("the array `{}` {}", array.name, fault));
  };
  // C may put any integer in an enum, but C++ may not read one from it.
  std::underlying_type_t<dagweft_dtype> dtype = 0;
  std::memcpy(&dtype, &array.dtype, sizeof dtype);
  if (static_cast<size_t>(dtype) >= c_elements.size()) refuse("has no `dtype` of dagweft's");
  if (array.rank > max_array_rank) refuse(fmt::format("has over {} axes", max_array_rank));
  if (array.rank > 0 && !array.shape) refuse("has a `shape` of NULL");
  Sizes shape(array.shape, array.shape + array.rank);
  if (std::ranges::any_of(shape, [](int64_t length) { return length < 0; }))
    refuse(fmt::format("has the shape {}, but needs each of its lengths", to_string(shape)));
  if (!array.data && std::ranges::count(shape, 0) == 0) refuse("has `data` of NULL");
  return {array.data, std::move(shape), c_elements[dtype]};
}

}  // namespace

void require_given(const void* pointer, std::string_view what) {
  if (!pointer) throw Error(Code::usage, fmt::format("{} is NULL", what));
}

ArrayViews views_of(const dagweft_array* arrays, size_t count) {
  if (count > 0) require_given(arrays, "`arrays`");
  ArrayViews views;
  for (const dagweft_array& array : std::span(arrays, count)) {
    require_given(array.name, "an array's `name`");
    if (!views.emplace(array.name, view_of(array)).second)
      throw Error(Code::usage, fmt::format("there are two arrays called `{}`", array.name));
  }
  return views;
}

MemoryTable table_of(const char* const* names, size_t columns, const char* const* cells,
                     size_t rows) {
  if (columns > 0) require_given(static_cast<const void*>(names), "`column_names`");
  if (columns > 0 && rows > 0) require_given(static_cast<const void*>(cells), "`cells`");
  if (rows > PTRDIFF_MAX / sizeof(char*) / std::max<size_t>(columns, 1))
    throw Error(Code::usage, fmt::format("no memory holds {} rows of {} cells", rows, columns));
  MemoryTable table;
  table.columns.reserve(columns);
  for (size_t column = 0; column < columns; ++column) {
    require_given(names[column], "a column's name");
    const auto cell_at = [=](int64_t row) {
      const char* const cell = cells[row * columns + column];
      const std::string_view text = cell ? cell : "";
      if (tokenizers::valid_utf8_size(text) == text.size()) return text;
      throw Error(
          Code::data_value,
          fmt::format("the table, row {}, column `{}`: the text is not UTF-8", row, names[column]));
    };
    table.columns.push_back(written_column(names[column], static_cast<int64_t>(rows), cell_at));
  }
  return table;
}

}  // namespace dagweft
