#include <dagweft/data/starter/found_format.hpp>

#include <fmt/format.h>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/starter/column_facts.hpp>

namespace dagweft {

bool add_common_unit(StarterRequest& request, const TableColumn& column) {
  const std::string unit = common_unit(column);
  if (unit.empty() || !request.table_format["units"][column.name].is_null()) return false;
  section_in(request.table_format.object(), "units").set(column.name, unit);
  return true;
}

void add_missing_words(StarterRequest& request, const DataTable& table,
                       const std::vector<std::string>& words) {
  request.note(fmt::format("{}: took {} among numbers to mark missing values", table.name,
                           listed_names(words)));
  std::vector<std::string> all = setting_texts(request.table_format["missing"]);
  all.insert(all.end(), words.begin(), words.end());
  request.table_format.object().set("missing", all);
}

}  // namespace dagweft
