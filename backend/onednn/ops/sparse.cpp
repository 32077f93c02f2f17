#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <dagweft/backend/onednn/kernels/reducers.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/ir/attributes.hpp>

// The update of a sparse table. All but `coalesce` are split by slots, like the optimizer's loop
// between them, so a thread takes a few rows through the whole update while they are in its cache.

namespace dagweft::onednn {
namespace {

/// A hash table from each row to its first place among the indices. It is at most half full.
class FirstPlaces {
 public:
  struct Entry {
    int32_t row = -1;
    int32_t place = -1;
  };

  static size_t entries_for(int64_t rows) { return std::bit_ceil(static_cast<size_t>(2 * rows)); }

  FirstPlaces(int64_t most_rows, void* memory)
      : entries_(static_cast<Entry*>(memory), entries_for(most_rows)),
        shift_(64 - std::countr_zero(entries_.size())),
        most_rows_(most_rows) {
    std::ranges::fill(entries_, Entry());
  }

  /// Returns the place that the row had before, or -1.
  int32_t exchange(int32_t row, int32_t place) {
    constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    size_t at = row * golden_ratio >> shift_;
    while (entries_[at].row != row && entries_[at].row >= 0) at = (at + 1) & (entries_.size() - 1);
    rows_ += entries_[at].row < 0;
    if (rows_ > most_rows_) throw std::logic_error("a sparse gradient has too many rows");
    return std::exchange(entries_[at], {row, place}).place;
  }

  /// Spreads the rows evenly over the slots, in the order of their hashes. Each thread then gets as
  /// many rows as any other, and its share of the frequent ones. The table is unusable afterwards.
  void list(int32_t* rows, int32_t* places) {
    size_t used = 0;
    for (const Entry entry : entries_) {
      entries_[used] = entry;
      used += entry.row >= 0;
    }
    std::fill_n(rows, most_rows_, -1);
    std::fill_n(places, most_rows_, -1);
    const uint64_t spacing = (most_rows_ << 32) / std::max<int64_t>(rows_, 1);
    for (size_t at = 0; at < used; ++at) {
      rows[at * spacing >> 32] = entries_[at].row;
      places[at * spacing >> 32] = entries_[at].place;
    }
  }

 private:
  std::span<Entry> entries_;
  int shift_;
  int64_t most_rows_;
  int64_t rows_ = 0;
};

void lower_coalesce(Lowering& lowering, const Node& node) {
  const BufferView indices = lowering.plain(node.inputs[0]);
  const BufferView rows = lowering.define_plain(node.outputs[0]);
  const BufferView first = lowering.define_plain(node.outputs[1]);
  const BufferView next = lowering.define_plain(node.outputs[2]);
  const auto run = [count = attr::Coalesce(node).count(), slots = rows.elements(),
                    places = static_cast<int32_t>(indices.elements())](const Slice& slice) {
    FirstPlaces table(slots, slice.scratch);
    for (int32_t place = places; place-- > 0;) {
      const int32_t row = slice.ints(0)[place];
      slice.ints(3)[place] = row >= 0 && row < count ? table.exchange(row, place) : -1;
    }
    table.list(slice.ints(1), slice.ints(2));
  };
  const size_t scratch_bytes =
      FirstPlaces::entries_for(rows.elements()) * sizeof(FirstPlaces::Entry);
  lowering.add(node, {.operands = {reads(indices), writes(rows), writes(first), writes(next)},
                      .make_kernel = always(run, static_cast<int64_t>(scratch_bytes))});
}

/// A list of slots, and the width of the rows that they name.
struct Slots {
  Slots(const Lowering& lowering, const Node& node)
      : count(lowering.graph.type(node.inputs[1]).elements()),
        width(lowering.graph.type(node.inputs[0]).shape[1].size),
        split(lowering.plan.split_by(count, static_cast<double>(count * width))) {}

  /// Calls `visit(row, slot)` for each slot of the slice, whose operands start with the table and
  /// the list. `row` is null if the slot is empty.
  void for_each(const Slice& slice, auto visit) const {
    // The rows lie anywhere in memory, so the processor cannot guess which comes next.
    constexpr int64_t ahead = 8;
    const int64_t slots = count / split.extent * slice.rows;
    const int32_t* rows = slice.ints(1);
    for (int64_t slot = 0; slot < slots; ++slot) {
      if (slot + ahead < slots && rows[slot + ahead] >= 0) {
        prefetch(slice.floats(0) + rows[slot + ahead] * width);
      }
      visit(rows[slot] < 0 ? nullptr : slice.floats(0) + rows[slot] * width, slot);
    }
  }

  int64_t bytes() const { return count * width * float_bytes; }

  void prefetch(const float* row) const {
    constexpr int64_t line = cache_line_bytes / float_bytes;
    for (int64_t at = 0; at < std::min(width, 8 * line); at += line) __builtin_prefetch(row + at);
  }

  /// A null source stands for zeros.
  void copy(const float* source, float* target) const {
    if (source) {
      std::memcpy(target, source, width * float_bytes);
    } else {
      std::memset(target, 0, width * float_bytes);
    }
  }

  int64_t count;
  int64_t width;
  Split split;
};

void lower_sum_rows(Lowering& lowering, const Node& node) {
  const BufferView values = lowering.plain(node.inputs[0]);
  const Slots slots(lowering, node);
  const auto run = [slots, places = values.size(0),
                    add = find_reducer(OpId::sum).combine](const Slice& slice) {
    const auto has_values = [&](int32_t place) { return place >= 0 && place < places; };
    const int32_t* next = slice.ints(2);
    for (int64_t slot = 0; slot < slots.count / slots.split.extent * slice.rows; ++slot) {
      float* total = slice.floats(3) + slot * slots.width;
      int32_t place = slice.ints(1)[slot];
      slots.copy(has_values(place) ? slice.floats(0) + place * slots.width : nullptr, total);
      while (has_values(place) && has_values(place = next[place])) {
        add(total, slice.floats(0) + place * slots.width, total, slots.width);
      }
    }
  };
  lowering.add(node, {.split = slots.split,
                      .operands = {reads_whole(values), reads(lowering.plain(node.inputs[1])),
                                   reads_whole(lowering.plain(node.inputs[2])),
                                   writes(lowering.define_plain(node.outputs[0]))},
                      .make_kernel = always(run)});
}

void lower_take_rows(Lowering& lowering, const Node& node) {
  const Slots slots(lowering, node);
  const auto run = [slots](const Slice& slice) {
    slots.for_each(slice, [&](const float* row, int64_t slot) {
      slots.copy(row, slice.floats(2) + slot * slots.width);
    });
  };
  lowering.add(node, {.split = slots.split,
                      .operands = {reads_whole(lowering.plain(node.inputs[0])),
                                   reads(lowering.plain(node.inputs[1])),
                                   writes(lowering.define_plain(node.outputs[0]))},
                      .make_kernel = always(run),
                      .by_slots = true,
                      .picked_bytes = slots.bytes()});
}

/// Whether the result takes the place of the table, which nothing reads afterwards.
bool replaces_its_table(Lowering& lowering, const Node& node) {
  const auto is_own = [&](const Update& update) {
    return update.variable == node.inputs[0] && update.value == node.outputs[0];
  };
  return std::ranges::any_of(lowering.graph.updates, is_own) &&
         lowering.uses.readers(node.inputs[0]).back() == &node &&
         lowering.as_it_is(node.inputs[0]).is_laid_out(plain_layout(2));
}

// `assign_variables` makes the result the table itself. Where it cannot, one thread copies the
// table first.
void lower_put_rows(Lowering& lowering, const Node& node) {
  const BufferView table = lowering.plain(node.inputs[0]);
  Slots slots(lowering, node);
  if (!replaces_its_table(lowering, node)) slots.split = {};
  Task task{.split = slots.split,
            .operands = {writes_own_part(lowering.define_plain(node.outputs[0])),
                         reads(lowering.plain(node.inputs[1])), reads_whole(table)},
            .overwritable = {table.buffer},
            .by_slots = true,
            .picked_bytes = slots.bytes()};
  const bool has_values = node.inputs.size() > 2;
  if (has_values) task.operands.push_back(reads(lowering.plain(node.inputs[2])));
  task.make_kernel = always([slots, has_values, bytes = table.bytes()](const Slice& slice) {
    if (slice.operands[0] != slice.operands[2]) {
      if (slots.split.extent > 1) throw std::logic_error("a sparse table is read after its update");
      std::memcpy(slice.operands[0], slice.operands[2], bytes);
    }
    slots.for_each(slice, [&](float* row, int64_t slot) {
      if (row) slots.copy(has_values ? slice.floats(3) + slot * slots.width : nullptr, row);
    });
  });
  lowering.add(node, std::move(task));
}

}  // namespace

Rules sparse_rules() {
  return {{OpId::coalesce, lower_coalesce},
          {OpId::sum_rows, lower_sum_rows},
          {OpId::take_rows, lower_take_rows},
          {OpId::put_rows, lower_put_rows}};
}

}  // namespace dagweft::onednn
