#include <dagweft/data/tables/table_options.hpp>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft {
namespace {

/// Empties the cells that hold one of the user's spellings of a missing value.
void empty_missing_cells(TableColumn& column, const std::vector<std::string>& spellings) {
  for (const std::string& spelling : spellings) {
    const std::optional<double> number = any_number(spelling);
    for (std::string& text : column.texts) {
      const bool is_equal =
          number && (any_number(text, '.') == number || any_number(text, ',') == number);
      if (is_equal || trimmed(text) == spelling) text.clear();
    }
    for (size_t row = 0; row < column.cells.size() && number; ++row) {
      const PlainNumber cell = column.number_at(row);
      if (cell.under('.') != number && cell.under(',') != number) continue;
      column.cells[row] = {};
      column.spellings[row] = {};
    }
  }
}

void strip_units(TableColumn& column, const Json& units) {
  for (const Member& unit : members_of(units)) {
    if (!unit.value.is_text() || loose_key(unit.key) != loose_key(column.name)) continue;
    for (std::string& text : column.texts) {
      const std::optional<Quantity> quantity = quantity_in(text);
      if (quantity && quantity->unit == unit.value.text()) text = std::string(quantity->number);
    }
  }
}

}  // namespace

std::vector<ChosenColumn> choose_columns(const std::vector<std::string>& header,
                                         const TableOptions& options) {
  const NameIndex index(header);
  const auto named_in = [&](const std::vector<std::string>& names) {
    std::vector<bool> named(header.size());
    for (const std::string& name : names) {
      for (const size_t place : index.find(name)) named[place] = true;
    }
    return named;
  };
  const std::vector<bool> wanted = named_in(options.columns);
  const std::vector<bool> as_text = named_in(options.text_columns);
  std::vector<ChosenColumn> chosen;
  for (size_t place = 0; place < header.size(); ++place) {
    // A column without a name is a row index, or the gap after a final separator.
    if (header[place].empty() || !(wanted[place] || options.all_columns)) continue;
    chosen.push_back({place, as_text[place]});
  }
  return chosen;
}

void apply_table_format(TableColumn& column, const Json& format) {
  strip_units(column, format["units"]);
  empty_missing_cells(column, setting_texts(format["missing"]));
}

void require_room_for_cells(const std::string& table, int64_t rows, int64_t columns) {
  require_room(product(Sizes{rows, columns + 1, sizeof(TableCell) + sizeof(Spelling)}), table,
               "use fewer rows or columns, or save them as arrays, which are mapped");
}

}  // namespace dagweft
