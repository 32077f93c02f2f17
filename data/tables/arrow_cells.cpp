#include <dagweft/data/tables/arrow_cells.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>
#include <ranges>

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/typed_cells.hpp>
#include <dagweft/support/half.hpp>

namespace dagweft {
namespace {

constexpr int64_t seconds_in_a_day = 86'400;

template <class T>
const T* buffer_of(const ArrowArray& values, int64_t index = 1) {
  return static_cast<const T*>(values.buffers[index]);
}

/// Uses `memcpy`, since a buffer need not be aligned. `at` includes the array's offset.
template <class T>
T item_at(const ArrowArray& values, int64_t at) {
  T item;
  std::memcpy(&item, buffer_of<char>(values) + at * sizeof(T), sizeof(T));
  return item;
}

bool bit_at(const uint8_t* bits, int64_t at) { return (bits[at / 8] >> (at % 8) & 1) != 0; }

bool is_null_at(const ArrowArray& values, int64_t at) {
  return values.null_count != 0 && values.buffers[0] && !bit_at(buffer_of<uint8_t>(values, 0), at);
}

/// Adds an empty cell for each null, and calls `add_one` with the place of each other value.
void add_each(const ArrowArray& values, int64_t first, int64_t count, ColumnBuilder& cells,
              const auto& add_one) {
  for (int64_t at = values.offset + first; at < values.offset + first + count; ++at) {
    is_null_at(values, at) ? void(cells.add({})) : add_one(at);
  }
}

template <class Stored, class Number = Stored>
ArrowCells arrow_numbers(CellType type = cell_type_of<Stored>, double ticks_per_second = 1) {
  return {{.type = type, .ticks_per_second = ticks_per_second},
          [](const ArrowArray& values, int64_t first, int64_t count, bool, ColumnBuilder& cells) {
            add_each(values, first, count, cells, [&](int64_t at) {
              add_typed(static_cast<Number>(item_at<Stored>(values, at)), cells);
            });
          }};
}

/// `text_at` takes the array and a place in it.
ArrowCells arrow_texts(auto text_at, CellType type = CellType::text) {
  return {{.type = type},
          [=](const ArrowArray& values, int64_t first, int64_t count, bool as_text,
              ColumnBuilder& cells) {
            add_each(values, first, count, cells,
                     [&](int64_t at) { add_spelt(text_at(values, at), as_text, cells); });
          }};
}

template <class Offset>
std::string_view between_offsets(const ArrowArray& values, int64_t at) {
  const char* const bytes = buffer_of<char>(values, 2);
  return {bytes + item_at<Offset>(values, at), bytes + item_at<Offset>(values, at + 1)};
}

/// A view has a length, and then either up to 12 bytes, or 4 of them, a buffer and an offset.
std::string_view viewed_bytes(const ArrowArray& values, int64_t at) {
  const auto [length, prefix, buffer, offset] = item_at<std::array<int32_t, 4>>(values, at);
  return {length <= 12 ? buffer_of<char>(values) + 16 * at + 4
                       : buffer_of<char>(values, 2 + buffer) + offset,
          static_cast<size_t>(length)};
}

/// Some writers store text as bytes. Other bytes become hexadecimal digits, which for 16 bytes are
/// grouped as those of a UUID.
std::string text_of_bytes(std::string_view bytes) {
  const std::span values(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const bool is_utf8 =
      utf8proc_decompose(values.data(), std::ssize(values), nullptr, 0, UTF8PROC_STABLE) >= 0;
  if (is_utf8 && bytes.find('\0') == std::string_view::npos) return std::string(bytes);
  std::string text = fmt::format("{:02x}", fmt::join(values, ""));
  if (bytes.size() != 16) return text;
  for (const size_t place : {20, 16, 12, 8}) text.insert(place, 1, '-');
  return text;
}

ArrowCells arrow_bytes(auto bytes_at) {
  ArrowCells cells = arrow_texts(
      [=](const ArrowArray& values, int64_t at) { return text_of_bytes(bytes_at(values, at)); });
  cells.outline.oddity = bytes_oddity;
  return cells;
}

/// The one at that place among those that follow the format's colon, as in `d:10,2`.
int64_t format_parameter(std::string_view format, int place, int64_t fallback = 0) {
  format.remove_prefix(format.find(':') + 1);
  for (; place > 0; --place) {
    if (format.find(',') == std::string_view::npos) return fallback;
    format.remove_prefix(format.find(',') + 1);
  }
  std::from_chars(format.begin(), format.end(), fallback);
  return fallback;
}

/// Of an integer in two's complement, lowest part first, over ten to the power of `scale`.
std::string decimal_text(std::vector<uint32_t> parts, int64_t scale) {
  const bool is_negative = parts.back() >> 31 != 0;
  for (bool carries = true; uint32_t& part : parts) {
    if (is_negative) part = ~part + uint32_t{carries};
    carries = carries && part == 0;
  }
  std::string text(std::max<int64_t>(-scale, 0), '0');
  while (std::ssize(text) <= std::abs(scale) || std::ranges::max(parts) > 0) {
    uint64_t rest = 0;
    for (uint32_t& part : parts | std::views::reverse) {
      rest = rest << 32 | part;
      part = static_cast<uint32_t>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
  }
  if (scale > 0) text.insert(scale, 1, '.');
  if (is_negative) text += '-';
  return {text.rbegin(), text.rend()};
}

ArrowCells arrow_decimals(std::string_view format) {
  const int64_t scale = std::clamp<int64_t>(format_parameter(format, 1), -400, 400);
  const int64_t bytes = format_parameter(format, 2, 128) / 8;
  const auto text_at = [=](const ArrowArray& values, int64_t at) {
    std::vector<uint32_t> parts(bytes / 4);
    std::memcpy(parts.data(), buffer_of<char>(values) + at * bytes, bytes);
    return decimal_text(std::move(parts), scale);
  };
  return arrow_texts(text_at, CellType::number);
}

/// A unit of time, by its letter in a format.
struct TimeUnit {
  explicit TimeUnit(char letter)
      : digits(3 * static_cast<int>(std::string_view("smun").find(letter))),
        in_a_second(std::llround(std::pow(10, digits))) {}

  int64_t in_a_day() const { return seconds_in_a_day * in_a_second; }

  int digits;
  int64_t in_a_second;
};

/// One that no calendar has is left as its count, which then is no date.
std::string day_text(int64_t ticks, int64_t ticks_in_a_day) {
  const int64_t days = ticks / ticks_in_a_day - int64_t{ticks % ticks_in_a_day < 0};
  if (std::abs(days) > 10'000'000) return fmt::format("day {}", days);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

std::string clock_text(int64_t ticks, TimeUnit unit, ArrowOrigin origin) {
  const int64_t seconds = ticks / unit.in_a_second;
  const int64_t fraction = ticks % unit.in_a_second;
  std::string text =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (unit.digits == 0 || (fraction == 0 && origin == ArrowOrigin::frame)) return text;
  return fmt::format("{}.{:0{}}", text, fraction, unit.digits);
}

template <class Stored>
ArrowCells arrow_days(int64_t ticks_in_a_day) {
  return arrow_texts([=](const ArrowArray& values, int64_t at) {
    return day_text(item_at<Stored>(values, at), ticks_in_a_day);
  });
}

template <class Stored>
ArrowCells arrow_clocks(TimeUnit unit, ArrowOrigin origin) {
  return arrow_texts([=](const ArrowArray& values, int64_t at) {
    return clock_text(item_at<Stored>(values, at), unit, origin);
  });
}

/// One with a time zone counts from UTC, and is written so, which needs no database of zones.
ArrowCells arrow_timestamps(TimeUnit unit, bool has_zone, ArrowOrigin origin) {
  const auto add = [=](const ArrowArray& values, int64_t first, int64_t count, bool,
                       ColumnBuilder& cells) {
    const int64_t day = unit.in_a_day();
    const bool is_frame = origin == ArrowOrigin::frame;
    bool has_clock = has_zone || !is_frame;
    for (int64_t at = values.offset + first; at < values.offset + first + count && !has_clock; ++at)
      has_clock = !is_null_at(values, at) && item_at<int64_t>(values, at) % day != 0;
    add_each(values, first, count, cells, [&](int64_t at) {
      const auto ticks = item_at<int64_t>(values, at);
      std::string text = day_text(ticks, day);
      if (has_clock) text += ' ' + clock_text((ticks % day + day) % day, unit, origin);
      cells.add_text(has_zone && is_frame ? text + "+00:00" : text);
    });
  };
  return {{.type = CellType::text}, add};
}

ArrowCells arrow_times(std::string_view format, ArrowOrigin origin) {
  if (format == "tdD") return arrow_days<int32_t>(1);
  if (format == "tdm") return arrow_days<int64_t>(1000 * seconds_in_a_day);
  if (format.size() < 3 || format.find_first_of("smun", 2) != 2) return {};
  const TimeUnit unit(format[2]);
  switch (format[1]) {
    case 't':
      return (unit.digits > 3 ? arrow_clocks<int64_t> : arrow_clocks<int32_t>)(unit, origin);
    case 's': return arrow_timestamps(unit, format.size() > 4, origin);
    case 'D':
      return arrow_numbers<int64_t>(CellType::duration, static_cast<double>(unit.in_a_second));
    default: return {};
  }
}

void add_nulls(const ArrowArray& /*values*/, int64_t /*first*/, int64_t count, bool /*as_text*/,
               ColumnBuilder& cells) {
  for (int64_t row = 0; row < count; ++row) cells.add({});
}

/// Calls `make` with a value of the integer type that the format names, if it names one.
ArrowCells with_integer_type(char format, const auto& make) {
  switch (format) {
    case 'c': return make(int8_t{});
    case 'C': return make(uint8_t{});
    case 's': return make(int16_t{});
    case 'S': return make(uint16_t{});
    case 'i': return make(int32_t{});
    case 'I': return make(uint32_t{});
    case 'l': return make(int64_t{});
    case 'L': return make(uint64_t{});
    default: return {};
  }
}

ArrowCells cells_of_format(std::string_view format, ArrowOrigin origin) {
  if (format == "vu") return arrow_texts(viewed_bytes);
  switch (format.empty() ? '?' : format[0]) {
    case 'n': return {{}, add_nulls};
    case 'b':
      return arrow_texts([](const ArrowArray& values, int64_t at) {
        return bit_at(buffer_of<uint8_t>(values), at) ? "true" : "false";
      });
    case 'e': return arrow_numbers<Half, float>();
    case 'f': return arrow_numbers<float>();
    case 'g': return arrow_numbers<double>();
    case 'u': return arrow_texts(between_offsets<int32_t>);
    case 'U': return arrow_texts(between_offsets<int64_t>);
    case 'z': return arrow_bytes(between_offsets<int32_t>);
    case 'Z': return arrow_bytes(between_offsets<int64_t>);
    case 'v': return arrow_bytes(viewed_bytes);
    case 'w':
      return arrow_bytes(
          [size = format_parameter(format, 0)](const ArrowArray& values, int64_t at) {
            return std::string_view(buffer_of<char>(values) + at * size, size);
          });
    case 'd': return arrow_decimals(format);
    case 't': return arrow_times(format, origin);
    default: return with_integer_type(format[0], []<class T>(T) { return arrow_numbers<T>(); });
  }
}

/// Converts each entry once, however many rows refer to it.
template <class Index>
ArrowCells arrow_dictionary(const ArrowCells& entries) {
  const auto add = [add_entry = entries.add](const ArrowArray& values, int64_t first, int64_t count,
                                             bool, ColumnBuilder& cells) {
    std::unordered_map<Index, TableCell> known;
    add_each(values, first, count, cells, [&](int64_t at) {
      const auto entry = item_at<Index>(values, at);
      if (const auto found = known.find(entry); found != known.end())
        return void(cells.add(found->second));
      if (std::cmp_less(entry, 0) || std::cmp_greater_equal(entry, values.dictionary->length))
        throw Error("a row points outside its dictionary");
      add_entry(*values.dictionary, entry, 1, true, cells);
      known[entry] = cells.last();
    });
  };
  return {entries.outline, add};
}

std::string oddity_of(std::string_view format) {
  if (format == "+s") return "structs";
  if (format == "+m") return "maps";
  if (format.starts_with("ti")) return "intervals";
  const bool is_list = format.starts_with('+') && format.find_first_of("lLwv") == 1;
  return is_list ? "lists" : fmt::format("values of Arrow's format `{}`", format);
}

}  // namespace

ArrowCells arrow_cells(const ArrowSchema& field, ArrowOrigin origin) {
  ArrowCells cells = field.dictionary ? arrow_cells(*field.dictionary, origin)
                                      : cells_of_format(field.format, origin);
  if (field.dictionary && cells.add) {
    cells = with_integer_type(field.format[0],
                              [&]<class Index>(Index) { return arrow_dictionary<Index>(cells); });
  }
  MemoryColumn& outline = cells.outline;
  if (!cells.add && outline.oddity.empty()) outline.oddity = oddity_of(field.format);
  if (origin == ArrowOrigin::frame && outline.type == CellType::text)
    outline.type = CellType::unstated;
  // pandas stores an index that has no name under one like this.
  const std::string_view name = field.name ? field.name : "";
  outline.name = name.starts_with("__index_level_") ? "" : name;
  return cells;
}

}  // namespace dagweft
