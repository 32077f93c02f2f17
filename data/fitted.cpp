#include <dagweft/data/fitted.hpp>

#include <algorithm>
#include <array>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/ir/field.hpp>
#include <dagweft/ir/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t fitted_version = 1;

/// In the order of `FittedColumn::Kind`.
constexpr std::array<std::string_view, 6> column_kind_names = {"number",   "boolean", "date",
                                                               "category", "image",   "time"};

Fields fitted_column_fields() {
  return {Field::text("name", "").required(),
          Field::text("kind", "")
              .one_of({column_kind_names.begin(), column_kind_names.end()})
              .required(),
          Field::texts("categories", "").defaults_to(Json::List{}),
          Field::integer("unseen", "").at_least(0).at_most(INT32_MAX).defaults_to(0),
          Field::number("fill", "").defaults_to(0),
          Field::integer("first_index", "").at_least(0).defaults_to(0)};
}

Fields fitted_fields() {
  const Fields input = {Field::texts("classes", "").defaults_to(Json::List{}),
                        Field::numbers("mean", "").defaults_to(Json::List{}),
                        Field::numbers("std", "").above(0).defaults_to(Json::List{}),
                        Field::integer("run", "").at_least(1).defaults_to(1),
                        Field::boolean("mask", "").defaults_to(false),
                        Field::boolean("pixels", "").defaults_to(false),
                        Field::integers("class_counts", "").defaults_to(Json::List{}),
                        Field::any("columns", "").defaults_to(Json::List{})};
  return {Field::integer("version", "").required(), Field::any("sizes", "").required(),
          Field::text("date_order", "").defaults_to(""),
          Field::map("inputs", "", input).required()};
}

Object read_stored(const Json& json, const Fields& fields) {
  Diagnostics diagnostics;
  Object object = read_fields(json, fields, "a run's fitted data", diagnostics);
  if (!diagnostics.empty()) throw Error(std::move(diagnostics));
  return object;
}

void require_intact(bool intact, const Json& json) {
  if (!intact) throw Error("the run's fitted data is damaged", json.span);
}

Json column_to_json(const FittedColumn& column) {
  Object object{{"name", column.name}, {"kind", column_kind_names[static_cast<int>(column.kind)]}};
  if (!column.categories.empty()) object.set("categories", column.categories);
  if (column.unseen != 0) object.set("unseen", column.unseen);
  if (column.fill != 0) object.set("fill", column.fill);
  if (column.first_index != 0) object.set("first_index", column.first_index);
  return object;
}

FittedColumn column_from_json(const Json& json) {
  const Object object = read_stored(json, fitted_column_fields());
  const auto kind = std::ranges::find(column_kind_names, object["kind"].text());
  return {.name = object["name"].text(),
          .kind = static_cast<FittedColumn::Kind>(kind - column_kind_names.begin()),
          .categories = setting_texts(object["categories"]),
          .unseen = object["unseen"].integer(),
          .fill = object["fill"].number(),
          .first_index = object["first_index"].integer()};
}

Json input_to_json(const FittedInput& input) {
  Object object;
  if (!input.classes.empty()) object.set("classes", input.classes);
  if (!input.class_counts.empty()) object.set("class_counts", input.class_counts);
  if (input.mask) object.set("mask", true);
  if (input.pixels) object.set("pixels", true);
  if (!input.scaling.empty()) {
    object.set("mean", input.scaling.mean);
    object.set("std", input.scaling.deviation);
    object.set("run", input.scaling.run);
  }
  Json::List columns;
  for (const FittedColumn& column : input.columns) columns.push_back(column_to_json(column));
  if (!columns.empty()) object.set("columns", std::move(columns));
  return object;
}

FittedInput input_from_json(const Json& json) {
  FittedInput input{
      .classes = setting_texts(json["classes"]),
      .scaling = {json["mean"].numbers(), json["std"].numbers(), json["run"].integer()},
      .pixels = json["pixels"].boolean(),
      .class_counts = json["class_counts"].integers()};
  input.mask = json["mask"].boolean();
  require_intact(input.scaling.mean.size() == input.scaling.deviation.size(), json);
  require_intact(json["columns"].is_list(), json);
  for (const Json& column : json["columns"].list()) {
    input.columns.push_back(column_from_json(column));
  }
  return input;
}

}  // namespace

void Scaling::undo(std::span<float> values) const {
  if (empty()) return;
  for (size_t at = 0; at < values.size(); ++at) {
    const size_t entry = at / run % mean.size();
    values[at] = static_cast<float>(values[at] * deviation[entry] + mean[entry]);
  }
}

const FittedInput& Fitted::operator[](std::string_view input) const {
  static const FittedInput nothing;
  const auto found = inputs.find(input);
  return found == inputs.end() ? nothing : found->second;
}

Json to_json(const Fitted& fitted) {
  Object sizes;
  for (const auto& [name, size] : fitted.sizes) sizes.set(name, size);
  Object inputs;
  for (const auto& [name, input] : fitted.inputs) inputs.set(name, input_to_json(input));
  Object object{{"version", fitted_version}, {"sizes", sizes}, {"inputs", inputs}};
  if (!fitted.date_order.empty()) object.set("date_order", fitted.date_order);
  return object;
}

Fitted fitted_from_json(const Json& json) {
  require_readable_version("the run's preprocessing", json["version"], fitted_version);
  const Object object = read_stored(json, fitted_fields());
  Fitted fitted{.date_order = object["date_order"].text()};
  require_intact(object["sizes"].is_object(), json);
  for (const Member& size : object["sizes"].object()) {
    require_intact(size.value.is_integer() && size.value.integer() > 0, size.value);
    fitted.sizes[size.key] = size.value.integer();
  }
  for (const Member& input : object["inputs"].object()) {
    fitted.inputs[input.key] = input_from_json(input.value);
  }
  return fitted;
}

}  // namespace dagweft
