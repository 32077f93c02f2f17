#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <variant>

#include <dagweft/api/block.hpp>
#include <dagweft/api/model.hpp>

// `dagweft._core`, which converts values and calls the C++ API. The package's Python files give it
// its names, defaults and documentation.

namespace dagweft::python {

namespace nb = nanobind;

/// Bytes that are no UTF-8, as a message may quote, become replacement characters.
nb::object to_python(std::string_view text);
nb::object to_python(const Json& json);
/// A list of `dagweft.Diagnostic`.
nb::object to_python(const Diagnostics& diagnostics);
/// These hand their memory over to NumPy.
nb::object to_python(Array array);
nb::dict to_python(Arrays arrays);

/// Tuples are lists, paths are texts, and NumPy's values are Python's.
Json json_from(nb::handle value);

/// Calls a function of the package's `_messages`.
nb::object tell(const char* function, nb::handle argument = {});

/// The line of the user's program that is running. It lasts until the end of the statement.
class CallerLine {
 public:
  CallerLine();
  operator CallSite() const { return {file_.c_str(), line_}; }

 private:
  std::string file_;
  uint32_t line_;
};

auto without_gil(const auto& call) {
  const nb::gil_scoped_release released;
  return call();
}

/// Keeps a call's notes until it has let go of the model, and then logs them. A callback that asked
/// for the GIL might wait for a thread that has it and is waiting for the model.
class Notes {
 public:
  Notify collector();
  /// Runs the call without the GIL.
  template <class Call>
  auto around(const Call& call) {
    auto result = without_gil(call);
    for (const std::string& line : lines_) tell("note", to_python(std::string_view(line)));
    return result;
  }

 private:
  std::mutex adding_;
  std::vector<std::string> lines_;
};

/// A path, arrays or a table, with the Python objects whose memory they borrow.
struct Data {
  std::variant<std::filesystem::path, ArrayViews, MemoryTable> content;
  std::vector<nb::ndarray<nb::ro>> arrays;
  nb::list objects;

  DataRef ref() const;
  /// Of its arrays.
  Arrays copies() const;
};

/// A column of Python's values. It borrows the text of its strings from `owners`, to which it adds.
MemoryColumn object_column(std::string name, std::span<const nb::handle> values, nb::list& owners);

/// For each column its name, whether it holds amounts, its values, and what those stand for.
nb::list columns_to_python(PredictedTable table);
/// The first row, by the columns' names.
nb::dict row_to_python(const PredictedTable& table);

void bind_errors();
void bind_data(nb::module_& module);
void bind_building(nb::module_& module);
void bind_model(nb::class_<Model>& model);
void bind_training(nb::module_& module);

}  // namespace dagweft::python
