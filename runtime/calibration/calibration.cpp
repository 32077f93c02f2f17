#include <dagweft/runtime/calibration/calibration.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/field.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t calibration_version = 1;

Fields column_calibration_fields() {
  return {Field::number("mean", "").required(),
          Field::number("median", "").required(),
          Field::number("lowest", ""),
          Field::number("highest", ""),
          Field::number("offset", "").above(0).required(),
          Field::number("power", "").required(),
          Field::integer("held_out", "").at_least(0).at_most(INT32_MAX).required(),
          Field::numbers("errors", "").at_least(0).defaults_to(Json::List{})};
}

Fields calibration_fields() {
  const Fields head = {
      Field::numbers("class_weights", "").above(0).defaults_to(Json::List{}),
      Field::number("temperature", "").above(0),
      Field::numbers("shares", "").at_least(0).at_most(1).defaults_to(Json::List{}),
      Field::any("columns", "")};
  return {Field::integer("version", "").required(), Field::map("heads", "", head).required()};
}

Object read_calibration(const Json& json, const Fields& fields) {
  Diagnostics diagnostics;
  Object object = read_fields(json, fields, "a run's calibration", diagnostics);
  if (!diagnostics.empty()) throw Error(std::move(diagnostics));
  return object;
}

Object column_to_json(const ColumnCalibration& column) {
  Object json{{"mean", column.mean}, {"median", column.median}};
  if (std::isfinite(column.range.lowest)) json.set("lowest", column.range.lowest);
  if (std::isfinite(column.range.highest)) json.set("highest", column.range.highest);
  json.set("offset", column.offset);
  json.set("power", column.power);
  json.set("held_out", column.errors.count);
  if (column.errors.count > 0) json.set("errors", column.errors.kept);
  return json;
}

ColumnCalibration column_from_json(const Json& written) {
  const Object json = read_calibration(written, column_calibration_fields());
  ColumnCalibration column{.mean = json["mean"].number(),
                           .median = json["median"].number(),
                           .offset = json["offset"].number(),
                           .power = json["power"].number()};
  if (json["lowest"].is_number()) column.range.lowest = json["lowest"].number();
  if (json["highest"].is_number()) column.range.highest = json["highest"].number();
  column.errors.count = json["held_out"].integer();
  column.errors.kept = json["errors"].numbers();
  const int64_t kept = std::ssize(column.errors.kept);
  if (kept > column.errors.count || kept < std::min<int64_t>(column.errors.count, 2) ||
      column.range.lowest > column.range.highest) {
    throw Error(Code::run, "the run's calibration is damaged", written.span);
  }
  return column;
}

}  // namespace

TargetRange range_of_targets(std::span<const double> targets, double noise) {
  TargetRange range;
  if (targets.empty()) return range;
  const auto [least, most] = std::ranges::minmax(targets);
  // A scale that ends there, as ratings do, piles rows up at its end.
  const auto is_common = [&](double end) {
    return std::ranges::count(targets, end) >= std::max<int64_t>(std::ssize(targets) / 100, 5);
  };
  const auto unblurred = [&](double end) {
    return std::abs(end - std::round(end)) <= noise ? std::round(end) + 0.0 : end;
  };
  if (least >= -noise) range.lowest = 0;
  if (least >= -noise && most <= 1 + noise) range.highest = 1;
  if (most <= noise && least < -noise) range.highest = 0;
  if (least < most && is_common(least)) range.lowest = unblurred(least);
  if (least < most && is_common(most)) range.highest = unblurred(most);
  return range;
}

double ColumnCalibration::spread_at(double prediction) const {
  return power == 0 ? 1 : std::pow(1 + std::abs(prediction) / offset, power);
}

const HeadCalibration& Calibration::operator[](std::string_view head) const {
  static const HeadCalibration nothing;
  const auto found = heads.find(head);
  return found == heads.end() ? nothing : found->second;
}

Json to_json(const Calibration& calibration) {
  Object heads;
  for (const auto& [name, head] : calibration.heads) {
    Object json;
    if (!head.class_weights.empty()) json.set("class_weights", head.class_weights);
    if (head.temperature) json.set("temperature", *head.temperature);
    if (!head.shares.empty()) json.set("shares", head.shares);
    Json::List columns;
    for (const ColumnCalibration& column : head.columns)
      columns.emplace_back(column_to_json(column));
    if (!columns.empty()) json.set("columns", std::move(columns));
    heads.set(name, std::move(json));
  }
  return Object{{"version", calibration_version}, {"heads", std::move(heads)}};
}

Calibration calibration_from_json(const Json& json) {
  require_readable_version("the run's calibration", json["version"], calibration_version);
  const Object stored = read_calibration(json, calibration_fields());
  Calibration calibration;
  for (const auto& [name, written, span] : stored["heads"].object()) {
    HeadCalibration& head = calibration.heads[name];
    head.class_weights = written["class_weights"].numbers();
    if (written["temperature"].is_number()) head.temperature = written["temperature"].number();
    head.shares = written["shares"].numbers();
    for (const Json& column : items_of(written["columns"]))
      head.columns.push_back(column_from_json(column));
  }
  return calibration;
}

}  // namespace dagweft
