#include <dagweft/train/explain/attribution_table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {
namespace {

/// Without ids, only a number tells which lines are of one sample.
bool numbers_samples(const Subject& subject, const Dataset& data) {
  return !data.has_ids() && subject.quantities().size() > 1;
}

/// The heading that `predict` gives the number, and the label's too where classes may be alike.
std::string output_name(const Attribution& one, const Subject& subject) {
  const PredictedQuantity& quantity = *one.quantity;
  const bool is_ambiguous = subject.quantities().size() > 1 && quantity.classes.size() > 1 &&
                            quantity.name != quantity.heading(one.explained);
  return (is_ambiguous ? quantity.name + "." : "") + quantity.heading(one.explained);
}

Json number_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

}  // namespace

Object to_json(const Attribution& attribution, const Subject& subject, const Dataset& data,
               int64_t samples_before) {
  std::vector<Member> values;
  values.reserve(attribution.values.size());
  for (const Feature& feature : subject.features().all)
    values.push_back({feature.name, number_or_null(attribution.values[values.size()])});
  Object json = {{"sample", samples_before + attribution.sample}};
  std::vector<std::string> ids(data.id_count());
  for (size_t column = 0; column < ids.size(); ++column)
    ids[column] = data.id(attribution.sample, column);
  if (!ids.empty()) json.set("id", ids.size() == 1 ? Json(ids[0]) : Json(ids));
  json.set("output", output_name(attribution, subject));
  json.set("prediction", number_or_null(attribution.prediction));
  json.set("baseline", number_or_null(attribution.baseline));
  json.set("attributions", Object(std::move(values)));
  json.set("method", attribution.is_by_differences ? "differences" : "gradients");
  json.set("residual", attribution.residual);
  return json;
}

void AttributionTable::write_header(const Subject& subject, const Dataset& data) {
  std::vector<std::string> own = data.id_headings();
  own.insert(own.end(), {"output", "prediction", "baseline"});
  if (numbers_samples(subject, data)) own.insert(own.begin(), "sample");
  std::string line;
  for (const std::string& heading : own) line += ',' + csv_cell(heading);
  for (const Feature& feature : subject.features().all) {
    const bool is_taken = std::ranges::count(own, feature.name) > 0;
    line += ',' + csv_cell(is_taken ? "attribution." + feature.name : feature.name);
  }
  out_ << std::string_view(line).substr(1) << '\n';
}

void AttributionTable::add(const Attribution& attribution, const Subject& subject,
                           const Dataset& data, int64_t samples_before) {
  const bool is_first = !std::exchange(has_started_, true);
  if (format_ == Format::json) {
    out_ << (is_first ? "{\"rows\": [\n  " : ",\n  ")
         << to_string(to_json(attribution, subject, data, samples_before));
    return;
  }
  if (is_first) write_header(subject, data);
  std::string line;
  for (size_t column = 0; column < data.id_count(); ++column)
    line += csv_cell(data.id(attribution.sample, column)) + ',';
  if (numbers_samples(subject, data))
    line = fmt::format("{},", samples_before + attribution.sample);
  line += csv_cell(output_name(attribution, subject));
  for (const double value : {attribution.prediction, attribution.baseline})
    line += std::isnan(value) ? "," : fmt::format(",{}", value);
  for (const double value : attribution.values)
    line += std::isnan(value) ? "," : fmt::format(",{:.9g}", value + 0.0);
  out_ << line << '\n';
}

void AttributionTable::finish() {
  if (format_ == Format::json) out_ << (has_started_ ? "\n]}\n" : "{\"rows\": []}\n");
}

}  // namespace dagweft
