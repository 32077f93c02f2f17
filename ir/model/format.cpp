#include <dagweft/ir/model/format.hpp>

#include <algorithm>

#include <dagweft/support/json_layout.hpp>

namespace dagweft {
namespace {

LineBreaks breaks_of_value(const Json& value) {
  if (!value.is_list()) return LineBreaks::if_too_long;
  if (std::ranges::all_of(value.list(), &Json::is_number)) return LineBreaks::never;
  const auto is_scalar = [](const Json& item) { return !item.is_list() && !item.is_object(); };
  return std::ranges::all_of(value.list(), is_scalar) ? LineBreaks::filled
                                                      : LineBreaks::if_too_long;
}

LineBreaks breaks_in_model(KeyPath path, const Json& value) {
  if (path.empty()) return LineBreaks::always;
  // A block has the sections of a model.
  while (path.size() > 2 && path[0] == "blocks") path = path.subspan(2);
  const std::string_view section = path[0];
  const bool declares = section == "inputs" || section == "parameters" || section == "constants";
  if (path.size() == 1) {
    const bool has_entries = value.is_list() ? section == "nodes" : declares || section == "blocks";
    if (has_entries) return LineBreaks::always;
  } else if (path.size() == 2) {
    if (section == "blocks" && !value["nodes"].is_null()) return LineBreaks::always;
    // A constant may hold a matrix, which reads best with a row a line.
    if (section == "nodes" || (declares && section != "constants")) return LineBreaks::never;
  }
  return breaks_of_value(value);
}

}  // namespace

std::string format_model(const Json& model) { return lay_out(model, {breaks_in_model}); }

std::string format_model_as_written(const Json& parsed) {
  return lay_out(parsed, {.breaks = breaks_in_model, .keeps_spelling = true});
}

}  // namespace dagweft
