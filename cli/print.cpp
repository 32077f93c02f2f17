#include <dagweft/cli/print.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include <dagweft/support/terminal_text.hpp>

namespace dagweft::cli {
namespace {

/// A spreadsheet's heading may have several lines.
std::string on_one_line(std::string cell) {
  std::ranges::replace(cell, '\n', ' ');
  return printable(cell);
}

}  // namespace

void print_note(const std::string& note) { std::cerr << "note: " + printable(note) + '\n'; }

void print_debug(const std::string& line) { std::cerr << "debug: " + printable(line) + '\n'; }

void print_diagnostics(const Diagnostics& diagnostics) { std::cerr << render(diagnostics); }

void print_json(const Json& json) { std::cout << to_pretty_string(json); }

void print_table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], terminal_width(on_one_line(row[column])));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = on_one_line(row[column]);
      const std::string padding(widths[column] - terminal_width(cell), ' ');
      line += (alignment[column] == '<' ? cell + padding : padding + cell) + "  ";
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

std::string with_commas(int64_t number) {
  std::string digits = std::to_string(number);
  for (int64_t place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return digits;
}

std::string with_prefix(double number) {
  for (const char* prefix : {"", "k", "M", "G", "T"}) {
    if (number < 999.5) return fmt::format("{:.3g} {}", number, prefix);
    number /= 1000;
  }
  return fmt::format("{:.3g} P", number);
}

std::string figure_text(const Json& figure) {
  if (figure.is_null()) return "undefined";
  if (!figure.is_number() || figure.is_integer()) return to_string(figure);
  const double size = std::abs(figure.number());
  if (size != 0 && (size < 1e-3 || size >= 1e7)) return fmt::format("{:.2e}", figure.number());
  return fmt::format("{:.{}f}", figure.number(), size < 100 ? 4 : 1);
}

Object figures_of(Object record) {
  for (const char* key : {"epoch", "step", "lr"}) record.erase(key);
  return record;
}

double to_mebibytes(int64_t bytes) {
  return std::round(static_cast<double>(bytes) / 0x1p20 * 100) / 100;
}

}  // namespace dagweft::cli
