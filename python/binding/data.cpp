// Views of Python's arrays and tables.

#include <fmt/format.h>

#include "binding.hpp"

namespace dagweft::python {
namespace {

using namespace nb::literals;
using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;
/// nanobind copies one that is not.
using DenseArray = nb::ndarray<nb::ro, nb::device::cpu, nb::any_contig>;
using DenseVector = nb::ndarray<nb::ro, nb::device::cpu, nb::c_contig, nb::ndim<1>>;

template <class Content>
Content& content_of(Data& data) {
  return std::get<Content>(data.content);
}

Element element_of(const std::string& name, nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  const int bytes = type.bits / 8;
  switch (bytes <= 8 ? static_cast<nb::dlpack::dtype_code>(type.code) : Complex) {
    case Int: return {Element::Kind::signed_integer, bytes};
    case UInt: return {Element::Kind::unsigned_integer, bytes};
    case Float: return {Element::Kind::floating, bytes};
    case Bfloat: return {Element::Kind::bfloat, bytes};
    case Bool: return {Element::Kind::boolean, bytes};
    default:
      throw Error(Code::data_mismatch,
                  fmt::format("the array `{}` is of a type that dagweft does not read", name), {},
                  "convert it to float32");
  }
}

bool is_row_major(const DenseArray& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0; stride *= static_cast<int64_t>(array.shape(axis))) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
  }
  return true;
}

void add_array(Data& data, const std::string& name, const DenseArray& array) {
  data.arrays.emplace_back(array);
  content_of<ArrayViews>(data)[name] = {array.data(),
                                        {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                                        element_of(name, array.dtype()),
                                        !is_row_major(array)};
}

/// False if the array is not of that type.
template <class Number>
bool add_numbers_as(MemoryTable& table, std::vector<std::string>& names, const AnyArray& array) {
  if (array.dtype() != nb::dtype<Number>()) return false;
  const auto* first = static_cast<const Number*>(array.data());
  for (std::string& name : names) {
    table.columns.push_back(
        number_column(std::move(name), first, array.shape_ptr()[0], array.stride(0)));
    if (array.ndim() == 2) first += array.stride(1);
  }
  return true;
}

template <class... Numbers>
bool add_numbers_among(MemoryTable& table, std::vector<std::string>& names, const AnyArray& array) {
  return (add_numbers_as<Numbers>(table, names, array) || ...);
}

/// A vector, or a matrix with a column for each name.
void add_numbers(Data& data, std::vector<std::string> names, const AnyArray& array) {
  const bool fits =
      array.ndim() == 2 ? array.shape(1) == names.size() : array.ndim() == 1 && names.size() == 1;
  if (!fits ||
      !add_numbers_among<double, float, int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t,
                         uint16_t, uint8_t>(content_of<MemoryTable>(data), names, array))
    throw nb::type_error("these are no columns of numbers");
  data.arrays.emplace_back(array);
}

void add_buffers(Data& data, std::string name, const char* format, int64_t rows,
                 const DenseVector& values, const DenseVector& validity) {
  data.arrays.emplace_back(values);
  data.arrays.emplace_back(validity);
  content_of<MemoryTable>(data).columns.push_back(arrow_column(
      std::move(name), format, rows, values.data(), static_cast<const uint8_t*>(validity.data())));
}

void add_objects(Data& data, std::string name, const nb::list& list) {
  const std::vector<nb::handle> values(list.begin(), list.end());
  content_of<MemoryTable>(data).columns.push_back(
      object_column(std::move(name), values, data.objects));
}

bool is_scalar(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object)) return true;
  return value.is_none() || PyBytes_Check(object) ||
         !(nb::hasattr(value, "__len__") || nb::hasattr(value, "__dlpack__"));
}

/// Nothing, unless each of its values is one cell.
std::optional<Data> data_of_row(const nb::dict& row) {
  Data data{MemoryTable()};
  std::vector<MemoryColumn>& columns = content_of<MemoryTable>(data).columns;
  columns.reserve(row.size());
  for (const auto& [name, value] : row) {
    if (!is_scalar(value)) return std::nullopt;
    columns.push_back(object_column(nb::str(name).c_str(), {&value, 1}, data.objects));
  }
  return data;
}

/// All of the stream's columns, or its only one under that name.
void add_stream(Data& data, const nb::capsule& capsule, const std::optional<std::string>& name) {
  auto* const stream = static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  MemoryTable read = without_gil([&] { return table_from_arrow(*stream); });
  if (name && read.columns.size() != 1) {
    read.columns.resize(1);
    read.columns[0] = {.rows = read.columns[0].rows, .oddity = "structs"};
  }
  for (MemoryColumn& column : read.columns) {
    if (name) column.name = *name;
    content_of<MemoryTable>(data).columns.push_back(std::move(column));
  }
}

}  // namespace

DataRef Data::ref() const {
  return std::visit([](const auto& own) { return DataRef(own); }, content);
}

Arrays Data::copies() const {
  Arrays copied;
  for (const auto& [name, view] : std::get<ArrayViews>(content))
    copied[name] = view.to_array(fmt::format("the array `{}`", name));
  return copied;
}

void bind_data(nb::module_& module) {
  module.def("is_scalar", is_scalar, "value"_a.none());
  nb::class_<Data>(module, "Data")
      .def_static("of_path", [](const std::filesystem::path& path) { return Data{path}; })
      .def_static("of_arrays", [] { return Data{ArrayViews()}; })
      .def_static("of_columns", [] { return Data{MemoryTable()}; })
      .def_static("of_row", data_of_row)
      .def("add_array", add_array)
      .def("add_numbers", add_numbers)
      .def("add_buffers", add_buffers)
      .def("add_objects", add_objects)
      .def("add_stream", add_stream, "capsule"_a, "name"_a = nb::none());
}

}  // namespace dagweft::python
