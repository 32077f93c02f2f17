#include <algorithm>
#include <set>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::reference {
namespace {

int64_t index_at(const DoubleTensor& list, int64_t place) {
  return static_cast<int64_t>(list.values.at(place));
}

/// The slots are in the order of their rows.
DoubleTensor coalesce(const Operands& in) {
  const std::vector<double>& indices = in.input().values;
  const auto find = [&](double row, int64_t from) {
    const auto found = std::find(indices.begin() + from, indices.end(), row);
    return found == indices.end() ? -1 : static_cast<double>(found - indices.begin());
  };
  const auto count = static_cast<double>(attr::Coalesce(in.node).count());
  std::set<double> rows(indices.begin(), indices.end());
  std::erase_if(rows, [&](double row) { return row < 0 || row >= count; });

  if (in.output == 2) {
    return tabulate(in.shape, [&](const Index& at) {
      return rows.contains(indices[at[0]]) ? find(indices[at[0]], at[0] + 1) : -1;
    });
  }
  DoubleTensor slots(in.shape, -1);
  size_t slot = 0;
  for (const double row : rows) slots.values.at(slot++) = in.output == 0 ? row : find(row, 0);
  return slots;
}

DoubleTensor sum_rows(const Operands& in) {
  return tabulate(in.shape, [&](const Index& at) {
    double total = 0;
    for (int64_t place = index_at(in.input(1), at[0]); place >= 0;
         place = index_at(in.input(2), place)) {
      if (place < in.input().shape[0]) total += in.input()[{place, at[1]}];
    }
    return total;
  });
}

DoubleTensor take_rows(const Operands& in) {
  return tabulate(in.shape, [&](const Index& at) {
    const int64_t row = index_at(in.input(1), at[0]);
    return row < 0 ? 0 : in.input()[{row, at[1]}];
  });
}

DoubleTensor put_rows(const Operands& in) {
  DoubleTensor table = in.input();
  for_each_index({in.input(1).shape[0], in.shape[1]}, [&](const Index& at) {
    const int64_t row = index_at(in.input(1), at[0]);
    if (row >= 0) table[{row, at[1]}] = in.inputs.size() > 2 ? in.input(2)[at] : 0;
  });
  return table;
}

}  // namespace

Kernels sparse_kernels() {
  return {{OpId::coalesce, coalesce},
          {OpId::sum_rows, sum_rows},
          {OpId::take_rows, take_rows},
          {OpId::put_rows, put_rows}};
}

}  // namespace dagweft::reference
