#pragma once

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::cli {

// These three go to standard error.
void print_note(const std::string& note);
void print_debug(const std::string& line);
void print_diagnostics(const Diagnostics& diagnostics);

void print_json(const Json& json);

using Row = std::vector<std::string>;
/// `alignment` has `<` or `>` for each column. An empty row is a blank line.
void print_table(const std::vector<Row>& rows, std::string_view alignment);

/// `12,345`.
std::string with_commas(int64_t number);
/// `1.23 G`, to be followed by a unit.
std::string with_prefix(double number);
/// A metric's value, to four or five digits.
std::string figure_text(const Json& figure);
/// An epoch's losses and metrics, without its counts and its learning rate.
Object figures_of(Object record);
double to_mebibytes(int64_t bytes);

}  // namespace dagweft::cli
