// Columns of Python's own values, as in a list or in pandas' type `object`.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "binding.hpp"

namespace dagweft::python {
namespace {

/// What a value is as a cell.
struct ObjectCell {
  enum class Kind { missing, number, duration, text, container };

  Kind kind;
  double number = NAN;
};

ObjectCell number_cell(double number) {
  return {std::isnan(number) ? ObjectCell::Kind::missing : ObjectCell::Kind::number, number};
}

ObjectCell cell_of(nb::handle value) {
  using Kind = ObjectCell::Kind;
  PyObject* const object = value.ptr();
  if (PyUnicode_Check(object) || PyBool_Check(object)) return {Kind::text};
  if (value.is_none()) return {Kind::missing};
  if (PyFloat_Check(object)) return number_cell(PyFloat_AsDouble(object));
  if (PyLong_Check(object)) {
    // One that a double would round is kept as its digits.
    int64_t whole = 0;
    const bool is_exact =
        nb::try_cast(value, whole) && std::abs(static_cast<double>(whole)) < 0x1p53;
    return is_exact ? number_cell(static_cast<double>(whole)) : ObjectCell{Kind::text};
  }
  const nb::object other = tell("kind_of_cell", value);
  return {static_cast<Kind>(nb::cast<int>(other[0])), nb::cast<double>(other[1])};
}

/// What `str` gives, as in the CSV file that pandas would write.
std::string_view text_of(nb::handle value, nb::list& owners) {
  const nb::object text = PyUnicode_Check(value.ptr()) ? nb::borrow(value) : nb::str(value);
  owners.append(text);
  Py_ssize_t size = 0;
  const char* const letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!letters) throw nb::python_error();
  return {letters, static_cast<size_t>(size)};
}

MemoryColumn column_of_numbers(std::string name, std::vector<double> numbers, bool are_durations) {
  const auto kept = std::make_shared<const std::vector<double>>(std::move(numbers));
  MemoryColumn column = number_column(std::move(name), kept->data(), std::ssize(*kept));
  column.add_cells = [kept, add = std::move(column.add_cells)](auto&&... arguments) {
    add(arguments...);
  };
  if (are_durations) column.type = CellType::duration;
  return column;
}

}  // namespace

MemoryColumn object_column(std::string name, std::span<const nb::handle> values, nb::list& owners) {
  using Kind = ObjectCell::Kind;
  const int64_t rows = std::ssize(values);
  std::vector<ObjectCell> cells(rows);
  std::ranges::transform(values, cells.begin(), cell_of);
  const auto count = [&](Kind kind) { return std::ranges::count(cells, kind, &ObjectCell::kind); };
  if (count(Kind::container) > 0) return {.name = std::move(name), .rows = rows, .oddity = "lists"};

  const int64_t filled = rows - count(Kind::missing);
  if (filled > 0 && (count(Kind::number) == filled || count(Kind::duration) == filled)) {
    std::vector<double> numbers(rows);
    std::ranges::transform(cells, numbers.begin(), &ObjectCell::number);
    return column_of_numbers(std::move(name), std::move(numbers), count(Kind::number) == 0);
  }
  std::vector<std::string_view> texts(rows);
  for (int64_t row = 0; row < rows; ++row) {
    if (cells[row].kind != Kind::missing) texts[row] = text_of(values[row], owners);
  }
  return written_column(std::move(name), rows,
                        [texts = std::move(texts)](int64_t row) { return texts[row]; });
}

}  // namespace dagweft::python
