// The stored form of what was fitted.

#include <algorithm>
#include <array>
#include <cmath>

#include <dagweft/data/fitted.hpp>
#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/field.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t fitted_version = 2;

/// Each in the order of its enum.
constexpr std::array<std::string_view, 7> column_kind_names = {
    "number", "boolean", "date", "category", "image", "time", "sound"};
constexpr std::array<std::string_view, 5> range_names = {"unknown", "flags", "fractions", "whole",
                                                         "any"};

template <class Enum>
Enum enum_named(std::span<const std::string_view> names, const Json& name) {
  return static_cast<Enum>(std::ranges::find(names, name.text()) - names.begin());
}

std::string text_of_mark(char mark) { return mark ? std::string(1, mark) : ""; }

Fields format_fields() {
  return {Field::text("separator", "").defaults_to(""),
          Field::text("decimal", "").one_of({"", ".", ","}).defaults_to(""),
          Field::text("unit", "").defaults_to(""),
          Field::boolean("whole", "").defaults_to(false),
          Field::boolean("typed", "").defaults_to(false),
          Field::text("dates", "").defaults_to(""),
          Field::text("date_mark", "").defaults_to(""),
          Field::boolean("short_years", "").defaults_to(false),
          Field::integer("time_parts", "").defaults_to(0),
          Field::number("least", "").defaults_to(0.0),
          Field::number("most", "").defaults_to(0.0),
          Field::boolean("partial", "").defaults_to(false)};
}

Fields fitted_column_fields() {
  return {Field::text("name", "").required(),
          Field::text("kind", "")
              .one_of({column_kind_names.begin(), column_kind_names.end()})
              .required(),
          Field::object("format", "", format_fields()),
          Field::texts("categories", "").defaults_to(Json::List{}),
          Field::integer("unseen", "").at_least(0).at_most(INT32_MAX).defaults_to(0),
          Field::numbers("shares", "").defaults_to(Json::List{}),
          Field::number("fill", "").defaults_to(0.0),
          Field::integer("first_index", "").at_least(0).at_most(INT32_MAX).defaults_to(0)};
}

Fields fitted_input_fields() {
  return {Field::texts("classes", "").defaults_to(Json::List{}),
          Field::integers("class_counts", "").defaults_to(Json::List{}),
          Field::numbers("mean", "").defaults_to(Json::List{}),
          Field::numbers("std", "").above(0).defaults_to(Json::List{}),
          Field::integer("run", "").at_least(1).defaults_to(1),
          Field::boolean("pixels", "").defaults_to(false),
          Field::boolean("mask", "").defaults_to(false),
          Field::text("range", "")
              .one_of({range_names.begin(), range_names.end()})
              .defaults_to("unknown"),
          Field::number("unknown_rate", "").defaults_to(0.0),
          Field::integer("mask_yes", "").at_least(1).at_most(UINT16_MAX),
          Field::integers("mask_palette", "").defaults_to(Json::List{}),
          Field::integer("sample_rate", "").at_least(0).at_most(INT32_MAX).defaults_to(0),
          Field::any("columns", "").defaults_to(Json::List{})};
}

Fields series_fields() {
  return {Field::object("format", "", format_fields()), Field::number("max_step", ""),
          Field::boolean("unchecked", "").defaults_to(false)};
}

Fields fitted_fields() {
  return {Field::integer("version", "").required(),
          Field::any("sizes", "").required(),
          Field::map("inputs", "", fitted_input_fields()).required(),
          Field::object("series", "", series_fields()),
          Field::texts("ragged", ""),
          Field::map("tokenizers", "", {Field::text("text", "").required()}),
          Field::text("date_order", "Version 1 only.").defaults_to("")};
}

Object read_stored(const Json& json, const Fields& fields) {
  Diagnostics diagnostics;
  Object object = read_fields(json, fields, "a run's fitted data", diagnostics);
  if (!diagnostics.empty()) throw Error(std::move(diagnostics));
  return object;
}

void require_intact(bool intact, const Json& json) {
  if (!intact) throw Error(Code::run, "the run's fitted data is damaged", json.span);
}

Object without_defaults(Object object, const Fields& fields) {
  for (const Field& field : fields) {
    if (object[field.name] == field.fallback) object.erase(field.name);
  }
  return object;
}

Json format_to_json(const std::optional<ColumnFormat>& format) {
  if (!format) return {};
  return without_defaults({{"separator", text_of_mark(format->separator)},
                           {"decimal", text_of_mark(format->decimal)},
                           {"unit", format->unit},
                           {"whole", format->is_whole},
                           {"typed", format->is_typed},
                           {"dates", to_string(format->date_order)},
                           {"date_mark", text_of_mark(format->date_mark)},
                           {"short_years", format->has_short_years},
                           {"time_parts", format->time_parts},
                           {"least", format->least},
                           {"most", format->most},
                           {"partial", format->is_partial}},
                          format_fields());
}

std::optional<ColumnFormat> format_from_json(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return ColumnFormat{.separator = json["separator"].text()[0],
                      .decimal = json["decimal"].text()[0],
                      .unit = json["unit"].text(),
                      .is_whole = json["whole"].boolean(),
                      .is_typed = json["typed"].boolean(),
                      .date_order = date_order_named(json["dates"].text()),
                      .date_mark = json["date_mark"].text()[0],
                      .has_short_years = json["short_years"].boolean(),
                      .time_parts = json["time_parts"].integer(),
                      .least = json["least"].number(),
                      .most = json["most"].number(),
                      .is_partial = json["partial"].boolean()};
}

Json column_to_json(const FittedColumn& column) {
  return without_defaults({{"name", column.name},
                           {"kind", to_string(column.kind)},
                           {"format", format_to_json(column.format)},
                           {"categories", column.categories},
                           {"unseen", column.unseen},
                           {"shares", column.shares},
                           {"fill", column.fill},
                           {"first_index", column.first_index}},
                          fitted_column_fields());
}

FittedColumn column_from_json(const Json& json) {
  const Object object = read_stored(json, fitted_column_fields());
  require_intact(object["shares"].list().size() <= object["categories"].list().size(), json);
  return {.name = object["name"].text(),
          .kind = enum_named<FittedColumn::Kind>(column_kind_names, object["kind"]),
          .format = format_from_json(object["format"]),
          .categories = setting_texts(object["categories"]),
          .unseen = object["unseen"].integer(),
          .shares = object["shares"].numbers(),
          .fill = object["fill"].number(),
          .first_index = object["first_index"].integer()};
}

Json input_to_json(const FittedInput& input) {
  Json::List columns;
  for (const FittedColumn& column : input.columns) columns.push_back(column_to_json(column));
  return without_defaults({{"classes", input.classes},
                           {"class_counts", input.class_counts},
                           {"mean", input.scaling.mean},
                           {"std", input.scaling.deviation},
                           {"run", input.scaling.run},
                           {"pixels", input.pixels},
                           {"mask", input.mask},
                           {"range", range_names[static_cast<int>(input.range)]},
                           {"unknown_rate", input.unknown_rate},
                           {"mask_yes", input.mask_style ? input.mask_style->yes : Json()},
                           {"mask_palette", input.mask_style.value_or(MaskStyle()).palette},
                           {"sample_rate", input.sample_rate},
                           {"columns", std::move(columns)}},
                          fitted_input_fields());
}

FittedInput input_from_json(const Json& json) {
  FittedInput input{
      .classes = setting_texts(json["classes"]),
      .scaling = {json["mean"].numbers(), json["std"].numbers(), json["run"].integer()},
      .pixels = json["pixels"].boolean(),
      .class_counts = json["class_counts"].integers(),
      .mask = json["mask"].boolean(),
      .range = enum_named<ValueRange>(range_names, json["range"]),
      .unknown_rate = json["unknown_rate"].number()};
  input.sample_rate = json["sample_rate"].integer();
  if (!json["mask_yes"].is_null())
    input.mask_style = {json["mask_yes"].integer(), json["mask_palette"].integers()};
  require_intact(json["mask_palette"].list().size() <= UINT8_MAX + 1, json);
  require_intact(input.scaling.mean.size() == input.scaling.deviation.size(), json);
  require_intact(json["columns"].is_list(), json);
  for (const Json& column : json["columns"].list()) {
    input.columns.push_back(column_from_json(column));
  }
  return input;
}

Json series_to_json(const FittedSeries& series) {
  return without_defaults({{"format", format_to_json(series.format)},
                           {"max_step", std::isinf(series.max_step) ? Json() : series.max_step},
                           {"unchecked", series.is_unchecked}},
                          series_fields());
}

FittedSeries series_from_json(const Json& json) {
  return {.format = format_from_json(json["format"]),
          .max_step = json["max_step"].is_null() ? INFINITY : json["max_step"].number(),
          .is_unchecked = json["unchecked"].boolean()};
}

/// Version 1 had one order for all dates, and no other format.
void migrate_version_1(Fitted& fitted, DateOrder order) {
  const ColumnFormat known{.date_order = order, .is_partial = true};
  fitted.series = {.format = known, .is_unchecked = true};
  for (auto& [name, input] : fitted.inputs) {
    for (FittedColumn& column : input.columns) {
      column.format = known;
      if (column.kind != FittedColumn::Kind::date) continue;
      column.format->least = column.format->most = days_since_1970(column.fill);
    }
  }
}

}  // namespace

std::string_view to_string(FittedColumn::Kind kind) {
  return column_kind_names[static_cast<int>(kind)];
}

Json to_json(const Fitted& fitted) {
  Object sizes;
  for (const auto& [name, size] : fitted.sizes) sizes.set(name, size);
  Object inputs;
  for (const auto& [name, input] : fitted.inputs) inputs.set(name, input_to_json(input));
  Object object{{"version", fitted_version}, {"sizes", sizes}, {"inputs", inputs}};
  if (fitted.series) object.set("series", series_to_json(*fitted.series));
  if (!fitted.ragged.empty()) {
    object.set("ragged", std::vector<std::string>(fitted.ragged.begin(), fitted.ragged.end()));
  }
  Object tokenizers;
  for (const auto& [name, file] : fitted.tokenizers)
    tokenizers.set(name, Object{{"text", file->text()}});
  if (!tokenizers.empty()) object.set("tokenizers", std::move(tokenizers));
  return object;
}

Fitted fitted_from_json(const Json& json) {
  require_readable_version("the run's preprocessing", json["version"], fitted_version);
  const Object object = read_stored(json, fitted_fields());
  Fitted fitted;
  require_intact(object["sizes"].is_object(), json);
  for (const Member& size : object["sizes"].object()) {
    require_intact(size.value.is_integer() && size.value.integer() > 0, size.value);
    fitted.sizes[size.key] = size.value.integer();
  }
  for (const Member& input : object["inputs"].object()) {
    fitted.inputs[input.key] = input_from_json(input.value);
  }
  for (const std::string& name : setting_texts(object["ragged"])) fitted.ragged.insert(name);
  for (const Member& file : members_of(object["tokenizers"])) {
    fitted.tokenizers[file.key] =
        std::make_shared<TokenizerFile>(Source{"the stored tokenizer", file.value["text"].text()});
  }
  if (object["series"].is_object()) fitted.series = series_from_json(object["series"]);
  if (object["version"].integer() == 1 && !fitted.inputs.empty()) {
    migrate_version_1(fitted, date_order_named(object["date_order"].text()));
  }
  return fitted;
}

}  // namespace dagweft
