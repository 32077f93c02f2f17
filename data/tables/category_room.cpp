#include <dagweft/data/tables/category_room.hpp>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/tables/encoding.hpp>

namespace dagweft {
namespace {

using Counted = std::vector<CountedColumn*>;

int64_t category_count(const Counted& columns) {
  int64_t count = 0;
  for (const CountedColumn* column : columns) count += std::ssize(column->counts);
  return count;
}

/// Marks the `count` rarest categories over all columns. Each column keeps at least one unmarked.
std::vector<std::vector<bool>> rarest(const Counted& columns, int64_t count) {
  std::vector<std::tuple<int64_t, size_t, size_t>> candidates;
  std::vector<std::vector<bool>> chosen;
  for (const CountedColumn* column : columns) {
    const std::vector<int64_t>& counts = column->counts;
    const size_t commonest = std::ranges::max_element(counts) - counts.begin();
    for (size_t place = 0; place < counts.size(); ++place) {
      if (place != commonest) candidates.emplace_back(counts[place], chosen.size(), place);
    }
    chosen.emplace_back(counts.size());
  }
  if (std::ssize(candidates) < count) return {};
  std::ranges::sort(candidates);
  for (const auto& [rows, column, place] : candidates | std::views::take(count)) {
    chosen[column][place] = true;
  }
  return chosen;
}

/// Whether pooling those categories as unknown would confuse most of the column's rows. Pooling a
/// single category loses nothing, since it can still be told from the others.
bool loses_most_rows(const CountedColumn& column, const std::vector<bool>& pooled) {
  int64_t balance = 0;
  for (size_t place = 0; place < pooled.size(); ++place) {
    balance += pooled[place] ? column.counts[place] : -column.counts[place];
  }
  return balance > 0 && std::ranges::count(pooled, true) > 1;
}

void pool(const ReadJob& job, const std::string& table, CountedColumn& column,
          const std::vector<bool>& pooled) {
  std::vector<std::string> kept;
  std::vector<std::string> lost;
  std::vector<int64_t> counts;
  for (size_t place = 0; place < pooled.size(); ++place) {
    (pooled[place] ? lost : kept).push_back(column.fitted->categories[place]);
    pooled[place] ? void(column.other_rows += column.counts[place])
                  : counts.push_back(column.counts[place]);
  }
  if (lost.empty()) return;
  job.note(
      fmt::format("{}: the model has room for {} categories of `{}`, so the rarest count as "
                  "the unknown one: {}",
                  table, kept.size(), column.fitted->name, listed_names(lost)));
  column.fitted->categories = std::move(kept);
  column.counts = std::move(counts);
}

/// Makes the columns' `categories` and `unseen` add up to `room`. If that would lose too much, it
/// changes nothing and returns false.
bool share_out(const ReadJob& job, const std::string& table, const Counted& columns, int64_t room) {
  if (const int64_t excess = category_count(columns) - room; excess > 0) {
    const std::vector<std::vector<bool>> pooled = rarest(columns, excess);
    if (pooled.empty()) return false;
    for (size_t index = 0; index < columns.size(); ++index) {
      if (loses_most_rows(*columns[index], pooled[index])) return false;
    }
    for (size_t index = 0; index < columns.size(); ++index) {
      pool(job, table, *columns[index], pooled[index]);
    }
  }
  int64_t left = room - category_count(columns);
  int64_t claims = 0;
  for (CountedColumn* column : columns) {
    left -= column->fitted->unseen = std::min(column->fitted->unseen, left);
    claims += spare_places(std::ssize(column->counts));
  }
  for (CountedColumn* column : columns) {
    const int64_t claim = spare_places(std::ssize(column->counts));
    const int64_t share = left * claim / claims;
    column->fitted->unseen += share;
    left -= share;
    claims -= claim;
  }
  return true;
}

Error lack_of_room(const std::string& table, const InputSpec& input, const FittedColumn& column,
                   int64_t room) {
  return Error(fmt::format("{}: `{}` has {} {}, but the model has room for {} in `{}`", table,
                           column.name, column.categories.size(),
                           input.is_target ? "classes" : "categories", room, input.name),
               input.span,
               fmt::format("{}; they are {}",
                           input.is_target ? "the last layer needs an output for each"
                                           : "the embedding needs a row for each",
                           listed_names(column.categories)));
}

/// The columns reach one embedding of that many rows. Each has its categories, then the unknown
/// one, and then its spare rows.
void place_in_embedding(const ReadJob& job, const std::string& table, const InputSpec& input,
                        const Counted& columns, int64_t rows) {
  const CountedColumn& last = *columns.back();
  const bool needs_last_unknown =
      input["missing"] == Json("fill") || last.other_rows > 0 || last.fitted->unseen > 0;
  const int64_t room = rows - std::ssize(columns);
  const bool fits_exactly = category_count(columns) == room + 1 && !needs_last_unknown;
  const bool is_stated = !input["classes"].is_null();
  if (!is_stated) share_out(job, table, columns, room + fits_exactly);
  int64_t next = 0;
  for (CountedColumn* column : columns) {
    FittedColumn& fitted = *column->fitted;
    const int64_t count = std::ssize(fitted.categories);
    if (next + count > rows)
      throw lack_of_room(table, input, fitted, std::max<int64_t>(0, rows - next));
    fitted.first_index = next;
    next += count + 1 + std::exchange(fitted.unseen, 0);
  }
}

void check_room_for_classes(const ReadJob& job, const std::string& table, const InputSpec& input,
                            const FittedColumn& column, int64_t room) {
  const int64_t count = std::ssize(column.categories);
  if (count > room) throw lack_of_room(table, input, column, room);
  if (room <= count + column.unseen) return;
  job.note(fmt::format("{}: `{}` has {} classes, but the model scores {}", table, column.name,
                       count, room));
}

}  // namespace

int64_t spare_places(int64_t categories) { return categories <= 2 ? 1 : 2 + categories / 10; }

void place_one_hot(const ReadJob& job, const std::string& table, const InputSpec& input,
                   std::vector<CountedColumn>& columns) {
  Counted one_hot;
  int64_t room = product(sizes_of(input.shape));
  int64_t surplus = room;
  for (CountedColumn& column : columns) {
    const int64_t width = encoded_width(input, *column.fitted);
    surplus -= width;
    is_one_hot(input, *column.fitted) ? one_hot.push_back(&column) : void(room -= width);
  }
  const bool is_free = input.is_target || !input["classes"].is_null() ||
                       !std::ranges::all_of(input.shape, &Dim::fixed);
  // If the model does not name its columns, a large surplus more likely means that the file is the
  // wrong one.
  const bool names_columns = !input["columns"].is_null() || !input["column"].is_null();
  const bool is_plausible = names_columns || surplus <= category_count(one_hot);
  if (!one_hot.empty() && surplus != 0 && !is_free && is_plausible) {
    share_out(job, table, one_hot, room);
  }
  for (CountedColumn* column : one_hot) {
    if (column->other_rows > 0 || input.is_target) continue;
    const double rows = std::accumulate(column->counts.begin(), column->counts.end(), 0.0);
    for (const int64_t count : column->counts) {
      if (rows > 0) column->fitted->shares.push_back(static_cast<double>(count) / rows);
    }
  }
}

void place_indices(const ReadJob& job, const std::string& table, const InputSpec& input,
                   std::vector<CountedColumn>& columns) {
  if (!input["values"].is_null()) return;
  // Columns that index the same embedding must use different rows of it.
  const bool are_together = std::ranges::none_of(input.limits, &IndexLimit::is_partial);
  Counted together;
  for (int64_t place = 0; place < std::ssize(columns); ++place) {
    const std::optional<int64_t> room = input.index_count(place);
    if (columns[place].fitted->kind != FittedColumn::Kind::category || !room) continue;
    if (input.is_target) {
      check_room_for_classes(job, table, input, *columns[place].fitted, *room);
    } else if (are_together) {
      together.push_back(&columns[place]);
    } else {
      place_in_embedding(job, table, input, {&columns[place]}, *room);
    }
  }
  if (!together.empty()) place_in_embedding(job, table, input, together, *input.index_count(0));
}

int64_t room_for_new_categories(const InputSpec& input, const std::vector<FittedColumn>& columns,
                                size_t place) {
  const FittedColumn& column = columns[place];
  if (column.kind != FittedColumn::Kind::category || !input["values"].is_null()) return 0;
  if (input.dtype != DType::int32) return is_one_hot(input, column) ? column.unseen : 0;
  if (input.embeddings_at(place).empty()) return 0;
  int64_t end = *input.index_count(place);
  for (const FittedColumn& other : columns) {
    if (other.first_index > column.first_index) end = std::min(end, other.first_index);
  }
  return std::max<int64_t>(0, end - column.first_index - std::ssize(column.categories) - 1);
}

}  // namespace dagweft
