#include <dagweft/data/tables/column_places.hpp>

#include <dagweft/data/tables/encoding.hpp>

namespace dagweft {

std::vector<size_t> columns_of_places(const InputSpec& input, const FittedInput& fitted) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < fitted.columns.size(); ++column) {
    columns.insert(columns.end(), encoded_width(input, fitted.columns[column]), column);
  }
  return columns;
}

}  // namespace dagweft
