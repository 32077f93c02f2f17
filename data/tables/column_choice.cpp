#include <dagweft/data/tables/column_choice.hpp>

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/media_names.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/text/text_inputs.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

std::vector<std::string> column_names(const DataTable& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const TableColumn& column : table.columns) names.push_back(column.name);
  return names;
}

const Json& columns_setting(const InputSpec& input) {
  return input[input["column"].is_null() ? "columns" : "column"];
}

bool names_classes(const InputSpec& input) {
  return !input["classes"].is_null() || !input["values"].is_null();
}

std::vector<std::string> names_or_own(const InputSpec& input) {
  if (columns_setting(input).is_null()) return {input.name};
  return setting_texts(columns_setting(input));
}

void append_names(std::vector<std::string>& to, const std::vector<std::string>& names) {
  to.insert(to.end(), names.begin(), names.end());
}

std::vector<std::string> split_at_commas(const std::string& list) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(list, ',')) names.emplace_back(name.begin(), name.end());
  return names;
}

/// Only the table's header will tell whether a comma is part of a name.
std::vector<std::string> possible_ids(const ReadJob& job) {
  std::vector<std::string> names = job.request->id_columns;
  for (const std::string& list : job.request->id_columns) {
    if (list.find(',') != std::string::npos) append_names(names, split_at_commas(list));
  }
  return names;
}

/// The columns that identify a row, and so are not features.
std::vector<std::string> key_columns(const ReadJob& job) {
  std::vector<std::string> names = setting_texts(job.settings["window"]["by"]);
  append_names(names, setting_texts(job.settings["window"]["sort_by"]));
  append_names(names, setting_texts(job.settings["split"]["group"]));
  append_names(names, setting_texts(job.settings["split"]["time"]));
  append_names(names, possible_ids(job));
  return names;
}

/// When training on from weights: whether the input names only columns that the weights were not
/// trained on. Throws an Error if it changes the trained columns in any other way, since they would
/// be misread.
bool names_other_columns(const InputSpec& input, const std::vector<FittedColumn>& fitted) {
  std::vector<std::string> known;
  known.reserve(fitted.size());
  for (const FittedColumn& column : fitted) known.push_back(column.name);
  const NameIndex index(known);
  const auto is_known = [&](const std::string& name) { return !index.find(name).empty(); };
  const std::vector<std::string> named = setting_texts(columns_setting(input));
  const auto is_now_category = [&](const std::string& name) {
    return is_known(name) && fitted[index.find(name)[0]].kind != FittedColumn::Kind::category;
  };
  if (!named.empty() && std::ranges::none_of(named, is_known)) return true;
  const bool names_same = named.size() == known.size() && std::ranges::all_of(named, is_known);
  if ((named.empty() || names_same) &&
      std::ranges::none_of(setting_texts(input["exclude"]), is_known) &&
      std::ranges::none_of(setting_texts(input["categorical"]), is_now_category)) {
    return false;
  }
  throw Error(fmt::format("input `{}` is made in another way than the weights were trained for, "
                          "which was of {}",
                          input.name, listed_names(known)),
              input.span,
              fmt::format("make it as it was, or start the layers that read it anew with {}",
                          vocabulary().fresh));
}

const std::vector<FittedColumn>& columns_fitted_for(const ReadJob& job, const InputSpec& input) {
  static const std::vector<FittedColumn> none;
  const std::vector<FittedColumn>& fitted = job.inherited(input).columns;
  const bool may_differ = job.request->inherits() && !fitted.empty();
  return may_differ && names_other_columns(input, fitted) ? none : fitted;
}

/// One that is spelt nearly alike, or that holds the name, as `age_years` does `Age`.
std::string_view likely_new_name(const std::string& name, const std::vector<std::string>& others) {
  const std::string key = loose_key(name);
  for (const std::string& other : others) {
    if (key.size() > 2 && loose_key(other).find(key) != std::string::npos) return other;
  }
  return nearest(name, {others.begin(), others.end()});
}

}  // namespace

TableOptions table_options(const ReadJob& job) {
  TableOptions options{
      .columns = key_columns(job),
      .text_columns = setting_texts(job.settings["window"]["by"]),
      .keeps_empty_rows = !job.request->targets && !job.settings["window"].is_object(),
      .format = job.settings["table"],
      .threads = job.request->threads,
      .note = [&job](const std::string& text) { job.note(text); }};
  append_names(options.columns, setting_texts(job.settings["split"]["unseen"]));
  append_names(options.text_columns, possible_ids(job));
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted) continue;
    if (const InputSpec* text = text_input_of(job, input)) {
      append_names(options.columns, names_or_own(*text));
      append_names(options.text_columns, names_or_own(*text));
      continue;
    }
    for (const FittedColumn& column : columns_fitted_for(job, input)) {
      options.columns.push_back(column.name);
      if (column.kind == FittedColumn::Kind::category) options.text_columns.push_back(column.name);
    }
    if (!columns_fitted_for(job, input).empty()) continue;
    append_names(options.columns, names_or_own(input));
    options.all_columns |= columns_setting(input).is_null() && !input.is_target;
    append_names(options.text_columns, setting_texts(input["categorical"]));
    if (names_classes(input)) append_names(options.text_columns, names_or_own(input));
  }
  return options;
}

ColumnChoice::ColumnChoice(const ReadJob& job, DataTable& table)
    : job_(job), table_(table), index_(column_names(table)) {}

TableColumn& ColumnChoice::named(const std::string& name, const Span& span) const {
  const std::vector<size_t> places = index_.find(name);
  if (places.size() == 1) return table_.columns[places[0]];
  if (places.size() > 1) {
    throw Error(fmt::format("{} has {} columns called `{}`", table_.name, places.size(), name),
                span, "give each a name of its own");
  }
  const std::string near = suggest(name, {table_.header.begin(), table_.header.end()});
  throw Error(Code::data_mismatch, fmt::format("{} has no column `{}`", table_.name, name), span,
              near.empty() ? "its columns are " + listed_names(table_.header) : near);
}

const std::vector<FittedColumn>& ColumnChoice::fitted_columns(const InputSpec& input) const {
  return columns_fitted_for(job_, input);
}

bool ColumnChoice::has_fitted_columns(const InputSpec& input) const {
  const std::vector<FittedColumn>& fitted = fitted_columns(input);
  return !fitted.empty() && fitted.size() == of(input).size();
}

void ColumnChoice::require_fitted_columns() const {
  if (table_.is_folder) return;
  std::vector<std::string> absent;
  std::vector<std::string> needed;
  std::set<std::string_view> seen;  // Several inputs may read one column.
  bool may_be_empty = true;
  for (const InputSpec& input : job_.inputs) {
    if (!input.is_wanted) continue;
    for (const FittedColumn& column : fitted_columns(input)) {
      const bool is_absent = index_.find(column.name).empty();
      if (seen.insert(column.name).second) (is_absent ? absent : needed).push_back(column.name);
      if (is_absent)
        may_be_empty &=
            !input.is_target && input["missing"].is_null() && !FittedColumn::is_media(column.kind);
    }
  }
  if (absent.empty()) return;
  const NameIndex is_needed(needed);
  std::vector<std::string> spare = table_.header;
  std::erase_if(spare, [&](const std::string& name) {
    return name.empty() || !is_needed.find(name).empty();
  });
  Diagnostic fault{.message = fmt::format("{} has no column{} {}", table_.name,
                                          absent.size() == 1 ? "" : "s", listed_names(absent)),
                   .code = Code::data_mismatch};
  if (!spare.empty()) fault.notes.push_back("the model does not read " + listed_names(spare));
  if (may_be_empty) fault.help = "a column that is there but empty gets filled in";
  if (const std::string_view renamed = likely_new_name(absent[0], spare); !renamed.empty()) {
    fault.help = fmt::format("if `{}` is meant, rename it `{}`", renamed, absent[0]);
  }
  throw Error(Diagnostics{fault});
}

std::vector<TableColumn*> ColumnChoice::of(const InputSpec& input) const {
  if (table_.is_folder) {
    const bool takes_sound = !input.is_target && !input.is_single() &&
                             media_kind(table_.columns[0].text_at(0)) == FittedColumn::Kind::sound;
    return {&table_.columns[input.shape.size() >= 2 || takes_sound ? 0 : 1]};
  }
  std::vector<TableColumn*> columns;
  for (const FittedColumn& column : fitted_columns(input)) columns.push_back(&named(column.name));
  if (!columns.empty()) return columns;
  const Json& setting = columns_setting(input);
  if (setting.is_list()) {
    if (setting.list().empty()) throw Error("`columns` is empty", setting.span);
    for (const Json& name : setting.list()) columns.push_back(&named(name.text(), name.span));
    return columns;
  }
  if (setting.is_text()) return {&named(setting.text(), setting.span)};
  const bool has_own = !index_.find(input.name).empty();
  // An input of several values, such as `x`, means all remaining columns, even if one of them is
  // called `x`.
  if (!input.is_target && (!has_own || !input.is_single() || !input["exclude"].is_null()))
    return remaining(input);
  if (has_own) return {&named(input.name)};
  throw Error(
      fmt::format("{} has no column `{}`, and none is named for that input", table_.name,
                  input.name),
      input.span,
      fmt::format(R"(add "inputs": {{"{}": {{"column": NAME}}}} to `data`; the columns are {})",
                  input.name, listed_names(table_.header)));
}

std::vector<TableColumn*> ColumnChoice::remaining(const InputSpec& input) const {
  std::vector<std::string> names = key_columns(job_);
  for (const InputSpec& other : job_.inputs) {
    // In a forecast, the target column's past values are legitimate features.
    const bool may_share = other.is_target && job_.settings["window"].is_object() &&
                           other["steps"] != Json("last") && other["steps"] != Json("past");
    if (other.name != input.name && !may_share) append_names(names, names_or_own(other));
  }
  std::set<const TableColumn*> taken;
  for (const std::string& name : names) {
    for (const size_t place : index_.find(name)) taken.insert(&table_.columns[place]);
  }
  for (const std::string& name : setting_texts(input["exclude"])) {
    // A file for prediction may lack an excluded column. In training it must exist, since a
    // misspelt name would let the real column in.
    if (!job_.fitted || job_.request->inherits() || !index_.find(name).empty())
      taken.insert(&named(name, input["exclude"].span));
  }
  std::vector<TableColumn*> columns;
  for (const TableColumn& column : table_.columns) {
    if (!taken.contains(&column)) columns.push_back(&named(column.name));
  }
  if (!columns.empty()) return columns;
  throw Error(Code::data_mismatch,
              fmt::format("{} has no column left for input `{}`", table_.name, input.name),
              input.span);
}

bool ColumnChoice::is_categorical(const InputSpec& input, const TableColumn& column) const {
  if (table_.is_folder) return &column == &table_.columns[1];
  return names_classes(input) ||
         std::ranges::any_of(setting_texts(input["categorical"]), [&](const std::string& name) {
           return &named(name, input["categorical"].span) == &column;
         });
}

std::vector<std::string> names_in_lists(const DataTable& table,
                                        const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    const bool is_name =
        list.find(',') == std::string::npos || !NameIndex(table.header).find(list).empty();
    append_names(names, is_name ? std::vector{list} : split_at_commas(list));
  }
  return names;
}

std::vector<TableColumn*> columns_named(DataTable& table, const std::vector<std::string>& lists) {
  const ReadJob job;
  const ColumnChoice choice(job, table);
  std::vector<TableColumn*> columns;
  for (const std::string& name : names_in_lists(table, lists))
    columns.push_back(&choice.named(name));
  return columns;
}

}  // namespace dagweft
