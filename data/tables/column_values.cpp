#include <dagweft/data/tables/column_values.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/images/folder.hpp>
#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

using TextReading = std::function<std::optional<double>(std::string_view)>;

/// The first row whose cell is a text that passes the test.
std::optional<int64_t> first_row_with(const TableColumn& column,
                                      const std::function<bool(size_t)>& test) {
  std::vector<bool> passes(column.texts.size());
  for (size_t text = 0; text < passes.size(); ++text) passes[text] = test(text);
  if (std::ranges::count(passes, true) == 0) return std::nullopt;
  const auto found = std::ranges::find_if(
      column.cells, [&](TableCell cell) { return cell.is_text() && passes[cell.text()]; });
  if (found == column.cells.end()) return std::nullopt;
  return found - column.cells.begin();
}

/// Throws the refusal of the first row whose text is neither readable nor missing.
ColumnValues read_texts(const TableColumn& column, const TextReading& read,
                        const std::function<Error(int64_t)>& refusal) {
  std::vector<double> meanings(column.texts.size());
  const auto bad = first_row_with(column, [&](size_t text) {
    meanings[text] = read(column.texts[text]).value_or(NAN);
    return !std::isfinite(meanings[text]) && !means_missing(column.texts[text], true);
  });
  if (bad) throw refusal(*bad);
  return {column, std::move(meanings)};
}

/// Likewise, where a plain number is refused too.
ColumnValues read_only_texts(const TableColumn& column, const TextReading& read,
                             const std::function<Error(int64_t)>& refusal) {
  const auto number = std::ranges::find_if_not(column.cells, &TableCell::is_text);
  if (number != column.cells.end()) throw refusal(number - column.cells.begin());
  return read_texts(column, read, refusal);
}

/// `Oslo` and `OSLO` are one category. Codes such as `a` and `A`, or `1.1` and `1.10`, are two.
std::string category_identity(const std::string& name) {
  std::string key = loose_key(name);
  const bool has_digits = key.find_first_of("0123456789") != std::string::npos;
  const auto letters = std::ranges::count_if(key, [](char byte) { return (byte & 0xc0) != 0x80; });
  const bool is_word =
      letters > 2 || std::set<std::string>{"no", "ja", "si", "sí", "da", "ne", "ok"}.contains(key);
  return !has_digits && is_word ? key : " " + name;
}

std::string shown_date_order(const TableColumn& column) {
  for (const std::string& text : column.texts) {
    const bool day_first = date_value(text, true).has_value();
    if (day_first != date_value(text, false).has_value()) {
      return day_first ? "day_first" : "month_first";
    }
  }
  return {};
}

}  // namespace

FittedColumn::Kind ColumnSurvey::kind() const {
  using Kind = FittedColumn::Kind;
  if (numbers * 2 >= filled()) return Kind::number;
  if (booleans * 10 > filled() * 9) return Kind::boolean;
  if (dates * 2 > filled()) return Kind::date;
  if (times * 2 > filled()) return Kind::time;
  return images * 2 > filled() ? Kind::image : Kind::category;
}

ColumnSurvey survey_column(const TableColumn& column) {
  ColumnSurvey survey;
  std::vector<int64_t> uses(column.texts.size());
  for (const TableCell cell : column.cells) ++(cell.is_text() ? uses[cell.text()] : survey.numbers);
  const auto tally_of = [&](const std::string& text) -> int64_t& {
    if (means_missing(text, true)) return survey.missing;
    if (date_value(text, true) || date_value(text, false)) return survey.dates;
    if (any_number(text, '.') || any_number(text, ',')) return survey.numbers;
    if (boolean_value(text)) return survey.booleans;
    if (clock_value(text)) return survey.times;
    return is_image_name(trimmed(text)) ? survey.images : survey.words;
  };
  for (size_t text = 0; text < uses.size(); ++text) tally_of(column.texts[text]) += uses[text];
  return survey;
}

ColumnValues number_values(const DataTable& table, const TableColumn& column) {
  const auto reading = [&](std::string_view text) { return any_number(text, column.decimal); };
  const char other_mark = column.decimal == '.' ? ',' : '.';
  const std::string set_decimal =
      R"(say which is the decimal mark: "table": {"decimal": ","} or "." in `data`)";
  const auto doubtful = [&](size_t text) {
    const std::string& written = column.texts[text];
    return written.find(other_mark) != std::string::npos && reading(written) &&
           any_number(written, other_mark);
  };
  if (const auto row = column.decimal_in_doubt ? first_row_with(column, doubtful) : std::nullopt) {
    throw table.cell_error(
        column, *row, fmt::format("is ambiguous: `{}` may mark decimals or thousands", other_mark),
        set_decimal);
  }
  return read_texts(column, reading, [&](int64_t row) {
    const std::string text = column.text_at(row);
    if (reading(text)) return table.cell_error(column, row, "is not a finite number");
    if (any_number(text, other_mark)) {
      return table.cell_error(
          column, row, fmt::format("is not a number where `{}` marks decimals", column.decimal),
          set_decimal);
    }
    return table.cell_error(column, row, "is not a number",
                            "correct it, remove a row of units or totals, list the text in "
                            "`data.table.missing`, or list the column as `categorical`");
  });
}

ColumnValues boolean_values(const DataTable& table, const TableColumn& column) {
  const auto refusal = [&](int64_t row) {
    return table.cell_error(column, row, "is neither true nor false");
  };
  ColumnValues values = read_texts(column, boolean_value, refusal);
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (!std::isnan(values[row]) && values[row] != 0 && values[row] != 1) throw refusal(row);
  }
  return values;
}

ColumnValues time_values(const DataTable& table, const TableColumn& column) {
  const auto first_with_colons = [&](int count) {
    return first_row_with(column, [&](size_t text) {
      return std::ranges::count(column.texts[text], ':') == count &&
             clock_value(column.texts[text]);
    });
  };
  if (const auto row = first_with_colons(1); row && first_with_colons(2)) {
    throw table.cell_error(
        column, *row, "is ambiguous among times of three parts: it may start with hours or minutes",
        "write them all as H:MM:SS");
  }
  return read_only_texts(column, clock_value, [&](int64_t row) {
    return table.cell_error(column, row, "is not a time such as 14:30");
  });
}

ColumnValues date_values(const DataTable& table, const TableColumn& column, DateOrder& order) {
  if (std::string shown = shown_date_order(column); !shown.empty()) order.seen = std::move(shown);
  const std::string& known = order.given.empty() ? order.seen : order.given;
  const auto doubtful = [&](size_t text) {
    return date_value(column.texts[text], true) != date_value(column.texts[text], false);
  };
  if (const auto row = known.empty() ? first_row_with(column, doubtful) : std::nullopt) {
    throw table.cell_error(column, *row, "is ambiguous: the day or the month may come first",
                           R"(add "table": {"dates": "day_first"} or "month_first" to `data`)");
  }
  const auto refusal = [&](int64_t row) {
    const bool has_other_order = date_value(column.text_at(row), known != "day_first").has_value();
    return table.cell_error(
        column, row,
        has_other_order ? "is not a date in the order `" + known + "`" : "is not a date",
        "dates such as 2024-01-31 are always understood");
  };
  const auto reading = [&](std::string_view text) {
    return date_value(text, known == "day_first");
  };
  return read_only_texts(column, reading, refusal);
}

std::vector<std::string> categories_in(TableColumn& column, std::span<const int64_t> rows) {
  column.spell_numbers();
  std::vector<int64_t> uses(column.texts.size());
  for (const int64_t row : rows) ++uses[column.cells[row].text()];
  if (rows.empty()) {
    for (const TableCell cell : column.cells) ++uses[cell.text()];
  }
  // Each category goes by its commonest spelling.
  std::unordered_map<std::string, std::pair<int64_t, std::string>> spellings;
  for (size_t text = 0; text < uses.size(); ++text) {
    if (uses[text] == 0 || means_missing(column.texts[text], false)) continue;
    std::string name = category_name(column.texts[text]);
    auto& best = spellings[category_identity(name)];
    if (uses[text] > best.first) best = {uses[text], std::move(name)};
  }
  std::vector<std::string> names;
  names.reserve(spellings.size());
  for (auto& [identity, best] : spellings) names.push_back(std::move(best.second));
  std::ranges::sort(names, category_precedes);
  return names;
}

ColumnValues category_values(TableColumn& column, const std::vector<std::string>& categories) {
  column.spell_numbers();
  const NameIndex index(categories);
  std::vector<double> meanings;
  for (const std::string& text : column.texts) {
    const std::string name = category_name(text);
    const std::vector<size_t> places = index.find(name);
    const bool is_listed = places.size() == 1 && categories[places[0]] == name;
    if (!is_listed && means_missing(text, false)) {
      meanings.push_back(NAN);
    } else {
      meanings.push_back(places.size() == 1 ? static_cast<double>(places[0]) : unknown_category);
    }
  }
  return {column, std::move(meanings)};
}

}  // namespace dagweft
