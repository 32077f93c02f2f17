// JSON, diagnostics and results, between C++ and Python.

#include <fmt/format.h>

#include <dagweft/support/diagnostic_json.hpp>

#include "binding.hpp"

namespace dagweft::python {
namespace {

nb::object checked(PyObject* made) {
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

Json json_at_depth(nb::handle value, size_t depth) {
  if (depth > max_json_depth)
    throw nb::value_error("this value is nested too deeply, or in itself");
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (int64_t whole = 0; nb::isinstance<nb::int_>(value))
    return nb::try_cast(value, whole) ? Json(whole) : Json(nb::cast<double>(value));
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::dict>(value)) {
    Object object;
    for (const auto [key, member] : nb::borrow<nb::dict>(value))
      object.set(nb::str(key).c_str(), json_at_depth(member, depth + 1));
    return object;
  }
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value))
    return json_at_depth(tell("plain_value", value), depth + 1);
  Json::List list;
  for (const nb::handle item : value) list.push_back(json_at_depth(item, depth + 1));
  return list;
}

nb::dlpack::dtype dlpack_type_of(DType dtype) {
  if (dtype == DType::boolean) return nb::dtype<bool>();
  return dtype == DType::int32 ? nb::dtype<int32_t>() : nb::dtype<float>();
}

void raise_as_python(const std::exception_ptr& fault, void* /*payload*/) try {
  std::rethrow_exception(fault);
} catch (const Error& error) {
  const nb::object raised = tell("error_of", to_python(error.diagnostics()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

}  // namespace

nb::object to_python(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the length follows.
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object to_python(const Json& json) {
  if (json.is_null()) return nb::none();
  if (json.is_boolean()) return nb::bool_(json.boolean());
  if (json.is_integer()) return nb::int_(json.integer());
  if (json.is_number()) return nb::float_(json.number());
  if (json.is_text()) return to_python(std::string_view(json.text()));
  if (json.is_list()) {
    nb::list list;
    for (const Json& item : json.list()) list.append(to_python(item));
    return list;
  }
  nb::dict dict;
  for (const Member& member : json.object())
    dict[to_python(std::string_view(member.key))] = to_python(member.value);
  return dict;
}

nb::object to_python(const Diagnostics& diagnostics) {
  Json list = to_json(diagnostics);
  for (size_t index = 0; index < diagnostics.size(); ++index)
    list.list()[index].object().set("text", render({diagnostics[index]}));
  return tell("diagnostics_of", to_python(list));
}

nb::object to_python(Array array) {
  auto* const kept = new Array(std::move(array));
  const nb::capsule owner(kept, [](void* own) noexcept { delete static_cast<Array*>(own); });
  const std::vector<size_t> shape(kept->shape().begin(), kept->shape().end());
  // Predictions that float32 would blur have doubles.
  const std::span<const double> doubles = kept->doubles();
  void* const elements = doubles.empty() ? static_cast<void*>(kept->bytes().data())
                                         : const_cast<double*>(doubles.data());
  const auto type = doubles.empty() ? dlpack_type_of(kept->dtype()) : nb::dtype<double>();
  return nb::ndarray<nb::numpy>(elements, shape.size(), shape.data(), owner, nullptr, type).cast();
}

nb::dict to_python(Arrays arrays) {
  nb::dict dict;
  for (auto& [name, array] : arrays) dict[name.c_str()] = to_python(std::move(array));
  return dict;
}

Json json_from(nb::handle value) { return json_at_depth(value, 0); }

nb::object tell(const char* function, nb::handle argument) {
  const nb::object called = nb::module_::import_("dagweft._messages").attr(function);
  return argument.is_valid() ? called(argument) : called();
}

CallerLine::CallerLine() {
  const nb::object place = tell("caller_line");
  file_ = nb::cast<std::string>(place[0]);
  line_ = nb::cast<uint32_t>(place[1]);
}

Notify Notes::collector() {
  return [this](const std::string& line) {
    const std::scoped_lock lock(adding_);
    lines_.push_back(line);
  };
}

void bind_errors() { nb::register_exception_translator(raise_as_python); }

}  // namespace dagweft::python
