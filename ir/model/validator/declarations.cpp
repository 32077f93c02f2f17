#include <dagweft/ir/model/validator/declarations.hpp>

#include <fmt/format.h>

#include <cmath>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft::validator {
namespace {

/// Runs before the fields are read, to say more than they could of -1 and null.
void check_declared_shape(const Json& shape, Reporter& reporter) {
  if (!shape.is_list()) return;
  for (const Json& dim : shape.list()) {
    if (dim.is_null() || (dim.is_number() && dim.number() < 1)) {
      reporter.error(fmt::format("a size must be at least 1, not {}", describe(dim)), dim.span,
                     R"(give a size that varies a name, such as "batch")");
      reporter.mute(dim.span);
    } else if (dim.is_text() && !is_word(dim.text())) {
      reporter.error(fmt::format("{} cannot name a dimension", describe(dim)), dim.span,
                     "write a number without quotes, or a word of letters, digits and `_`");
    }
  }
}

/// The elements of nested lists, each of which must be as long as the first at its depth.
void flatten_constant(const Json& value, std::span<const int64_t> shape,
                      std::vector<const Json*>& elements) {
  if (shape.empty()) return elements.push_back(&value);
  if (!value.is_list() || std::ssize(value.list()) != shape[0]) {
    throw Error(fmt::format("expected a list of {}, like the first", counted(shape[0], "item")),
                value.span);
  }
  for (const Json& item : value.list()) flatten_constant(item, shape.subspan(1), elements);
}

double constant_element(const Json& written, DType dtype) {
  if (written.is_boolean()) return written.boolean();
  const Json element = with_infinity(written);
  if (!element.is_number()) {
    throw Error(fmt::format("expected a number, not {}", describe(written)), written.span);
  }
  const double value = element.number();
  bool fits = std::isinf(value) || std::isfinite(static_cast<float>(value));
  if (dtype == DType::boolean) fits = value == 0 || value == 1;
  if (dtype == DType::int32) {
    fits = value == std::trunc(value) && value >= INT32_MIN && value <= INT32_MAX;
  }
  if (fits) return value;
  throw Error(fmt::format("{} does not fit {}", describe(written), to_string(dtype)), written.span);
}

/// A stated shape may fold a flat list.
Sizes shape_of_listed(const Sizes& listed, const Json& stated) {
  if (stated.is_null()) return listed;
  Sizes sizes;
  for (const Json& dim : stated.list()) sizes.push_back(dim.is_integer() ? dim.integer() : 0);
  if (sizes == listed || (listed.size() == 1 && product(sizes) == listed[0])) return sizes;
  throw Error(fmt::format("`shape` is {}, but `value` is {}", describe(stated), to_string(listed)),
              stated.span);
}

/// Leaves `value` in the settings only if it is one number, which fills the whole shape.
void read_constant_values(Declaration& constant, const Span& span) {
  Object& settings = constant.settings;
  const Json value = settings["value"];
  if (value.is_null() && settings["shape"].is_null()) {
    throw Error("a constant needs `value`, or `shape` if the weights file holds it", span);
  }
  Sizes listed;
  const Json* first = &value;
  for (; first->is_list(); first = first->list().data()) {
    if (first->list().empty()) throw Error("a constant cannot be empty", first->span);
    listed.push_back(std::ssize(first->list()));
  }
  if (!settings.find("dtype")) settings.set("dtype", first->is_boolean() ? "bool" : "float32");
  const DType dtype = parse_dtype(settings["dtype"].text());
  if (!value.is_list()) {
    if (!value.is_null()) settings.set("value", constant_element(value, dtype));
    if (!settings.find("shape")) settings.set("shape", Json::List());
    return;
  }

  std::vector<const Json*> elements;
  flatten_constant(value, listed, elements);
  Array values(shape_of_listed(listed, settings["shape"]), dtype);
  for (int64_t index = 0; index < values.size(); ++index) {
    values.set(index, constant_element(*elements[index], dtype));
  }
  settings.erase("value");
  settings.set("shape", values.shape());
  constant.data = std::make_shared<const Array>(std::move(values));
}

const Fields& declaration_fields(LayerInstance::Kind kind) {
  if (kind == LayerInstance::Kind::input) return input_fields();
  return kind == LayerInstance::Kind::parameter ? parameter_fields() : constant_fields();
}

}  // namespace

Declaration read_declaration(const Entry& entry, Vars& vars, Reporter& reporter) {
  const size_t faults_before = reporter.fault_count();
  const Json written = vars.substitute(*entry.written);
  check_declared_shape(written["shape"], reporter);
  Declaration declaration;
  if (written.is_object()) {
    declaration.settings =
        reporter.read(written, declaration_fields(entry.kind), fmt::format("`{}`", entry.name));
  } else {
    const std::string_view key = entry.kind == LayerInstance::Kind::constant ? "value" : "shape";
    reporter.error(fmt::format("`{}` must be an object, not {}", entry.name, describe(written)),
                   written.span, fmt::format(R"(write it like {{"{}": [...]}})", key));
  }
  try {
    if (entry.kind == LayerInstance::Kind::constant && reporter.fault_count() == faults_before) {
      read_constant_values(declaration, written.span);
    }
  } catch (const Error& error) {
    reporter.add(error.diagnostics());
  }
  declaration.faulty = entry.faulty || reporter.fault_count() > faults_before;
  return declaration;
}

}  // namespace dagweft::validator
