#include <dagweft/data/tables/memory_table.hpp>

#include <dagweft/data/tables/typed_cells.hpp>

namespace dagweft {

template <class T>
MemoryColumn number_column(std::string name, const T* values, int64_t rows, int64_t stride) {
  const auto add = [=](int64_t first, int64_t count, bool /*as_text*/, ColumnBuilder& cells) {
    for (int64_t row = first; row < first + count; ++row) add_typed(values[row * stride], cells);
  };
  return {std::move(name), rows, cell_type_of<T>, add};
}

template MemoryColumn number_column(std::string, const float*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const double*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const int8_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const int16_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const int32_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const int64_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const uint8_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const uint16_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const uint32_t*, int64_t, int64_t);
template MemoryColumn number_column(std::string, const uint64_t*, int64_t, int64_t);

MemoryColumn text_column(std::string name, std::vector<std::string> cells) {
  const int64_t rows = std::ssize(cells);
  const auto kept = std::make_shared<const std::vector<std::string>>(std::move(cells));
  return written_column(std::move(name), rows,
                        [kept](int64_t row) -> std::string_view { return (*kept)[row]; });
}

MemoryColumn written_column(std::string name, int64_t rows,
                            std::function<std::string_view(int64_t row)> cell_at) {
  auto add = [cell_at = std::move(cell_at)](int64_t first, int64_t count, bool as_text,
                                            ColumnBuilder& cells) {
    for (int64_t row = first; row < first + count; ++row) add_spelt(cell_at(row), as_text, cells);
  };
  return {std::move(name), rows, CellType::unstated, std::move(add)};
}

}  // namespace dagweft
