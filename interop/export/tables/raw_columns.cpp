#include <dagweft/interop/export/tables/raw_columns.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/numbers.hpp>
#include <dagweft/interop/export/tables/categories.hpp>
#include <dagweft/interop/export/tables/dates.hpp>
#include <dagweft/interop/export/tables/strings.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft::interop::exporter {
namespace {

std::string_view kind_name(FittedColumn::Kind kind) {
  using enum FittedColumn::Kind;
  if (kind == number || kind == boolean) return kind == number ? "number" : "boolean";
  if (kind == date || kind == time) return kind == date ? "date" : "time";
  return "category";
}

std::string text_column_of(const InputSpec& input) {
  const Texts names = setting_texts(input[input["column"].is_null() ? "columns" : "column"]);
  return names.empty() ? input.name : names[0];
}

void refuse_units_of_categories(const FittedColumn& column, const Json& units) {
  for (const Member& unit : members_of(units)) {
    if (loose_key(unit.key) != loose_key(column.name)) continue;
    throw Error(fmt::format("ONNX cannot drop the unit from the categories of `{}`", column.name),
                unit.value.span, "remove this entry, and pass the cells without their unit");
  }
}

}  // namespace

RawColumns::RawColumns(const std::vector<InputSpec>& inputs, const Fitted& fitted,
                       const Json& format, Dim batch)
    : batch_(std::move(batch)), stated_missing_(setting_texts(format["missing"])) {
  for (const InputSpec& input : inputs) {
    if (!input["ngrams"].is_null()) declare(text_column_of(input), "text");
    for (const FittedColumn& column : fitted[input.name].columns) {
      declare(column.name, kind_name(column.kind));
      if (column.kind != FittedColumn::Kind::category) continue;
      refuse_units_of_categories(column, format["units"]);
      categorical_.push_back(&column);
    }
  }
}

void RawColumns::declare(const std::string& name, std::string_view kind) {
  const bool is_double = kind == "number" || kind == "boolean";
  const ElementType type = is_double ? ElementType::float64 : ElementType::string;
  const auto [known, is_new] = types_.emplace(name, type);
  if (is_new) kinds_.set(name, kind);
  if (known->second == type) return;
  throw Error(fmt::format("column `{}` is read as a {} and as a {}, but an ONNX input has one type",
                          name, kinds_[name].text(), kind),
              {}, "export the model in the form `tensors`");
}

OnnxValue RawColumns::port(OnnxGraphBuilder& builder, const std::string& name) {
  if (builder.inputs.empty()) {
    for (const Member& column : kinds_)
      builder.input({column.key, {.shape = {batch_}}, types_.at(column.key)});
  }
  builder.path = name;
  return {&builder, name};
}

OnnxValue RawColumns::numbers(const OnnxValue& cells, const FittedColumn& column) const {
  OnnxValue values = cells;
  for (const std::string& spelling : stated_missing_) {
    if (const std::optional<double> number = any_number(spelling))
      values = where(equal(values, *number), double{NAN}, values);
  }
  if (column.kind != FittedColumn::Kind::boolean) return values;
  return checked(values, call("Abs", {values * (values - 1.0)}) > 0.0,
                 {complaint_of(column.name, "is neither 0 nor 1")});
}

OnnxValue RawColumns::amounts(OnnxGraphBuilder& builder, const FittedColumn& column) {
  const OnnxValue cells = port(builder, column.name);
  OnnxValue& values = amounts_[{column.name, column.kind}];
  if (values) return values;
  if (types_.at(column.name) == ElementType::float64) return values = numbers(cells, column);
  const auto parse = column.kind == FittedColumn::Kind::date ? parsed_dates : parsed_times;
  return values = parse(cells, column, missing_pattern(stated_missing_, true));
}

OnnxValue RawColumns::codes(OnnxGraphBuilder& builder, const FittedColumn& column) {
  if (!codes_) {
    OnnxValues cells;
    for (const FittedColumn* each : categorical_) cells.push_back(port(builder, each->name));
    builder.path = "categories";
    codes_ = category_codes(categorical_, cells, stated_missing_);
  }
  builder.path = column.name;
  return take(codes_, std::ranges::find(categorical_, &column) - categorical_.begin());
}

OnnxValue RawColumns::texts(OnnxGraphBuilder& builder, const InputSpec& input) {
  const std::string name = text_column_of(input);
  OnnxValue cells = port(builder, name);
  cells = checked(cells, ~matches(cells, "(?s).*"), {complaint_of(name, "is not UTF-8")});
  if (input["missing"] == Json("error")) {
    cells = checked(cells, matches(cells, blank_pattern(stated_missing_)),
                    {complaint_of(name, "is missing")});
  }
  return where(matches(cells, missing_pattern(stated_missing_, false)), "", cells);
}

}  // namespace dagweft::interop::exporter
