#include <dagweft/data/tables/text_columns.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/ngram_samples.hpp>

namespace dagweft {
namespace {

/// They last as long as the column does.
std::vector<std::string_view> texts_of_rows(TableColumn& column) {
  column.spell_numbers();
  std::vector<std::string_view> texts;
  texts.reserve(column.cells.size());
  for (const TableCell cell : column.cells) texts.emplace_back(column.texts[cell.text()]);
  return texts;
}

}  // namespace

std::vector<TableColumn*> TextColumns::columns_of(const InputSpec& input) const {
  const InputSpec& text = *text_input_of(job_, input);
  const bool names_none = text["column"].is_null() && text["columns"].is_null();
  std::vector<TableColumn*> columns =
      names_none ? std::vector{&choice_.named(text.name, text.span)} : choice_.of(text);
  if (columns.size() <= 2) return columns;
  throw Error(fmt::format("a tokenizer takes one column or a pair, but `{}` has {}", text.name,
                          columns.size()),
              text["columns"].span);
}

std::vector<bool> TextColumns::complete_rows(const InputSpec& input) const {
  std::vector<bool> complete(table_.rows(), true);
  for (TableColumn* column : columns_of(input)) {
    const std::vector<std::string_view> texts = texts_of_rows(*column);
    for (size_t row = 0; row < texts.size(); ++row) {
      if (trimmed(texts[row]).empty()) complete[row] = false;
    }
  }
  return complete;
}

TokenSamples TextColumns::tokenize(const InputSpec& input) const {
  const std::vector<bool> complete = complete_rows(input);
  if (const auto blank = std::ranges::find(complete, false); blank != complete.end()) {
    const std::string place = table_.place_of(blank - complete.begin());
    if (input["missing"] == Json("error")) {
      throw Error(Code::data_value,
                  fmt::format("{}: the text for `{}` is missing", place, input.name),
                  input["missing"].span);
    }
    job_.note(fmt::format("{} of {} rows lack a text for `{}`; the first is {}",
                          std::ranges::count(complete, false), complete.size(), input.name, place));
  }
  const std::vector<TableColumn*> columns = columns_of(input);
  TextRows rows{.texts = texts_of_rows(*columns[0]),
                .place_of = [&](int64_t row) { return table_.place_of(row); }};
  if (!input["ngrams"].is_null()) return {ngram_samples(input, rows.texts, job_.request->threads)};
  if (columns.size() == 2) rows.seconds = texts_of_rows(*columns[1]);
  return tokenize_rows(job_, input, rows);
}

SharedSamples TextColumns::samples(const InputSpec& input) {
  const InputSpec& text = *text_input_of(job_, input);
  TokenSamples& made = made_[text.name];
  if (!made.ids) made = tokenize(text);
  return input.name == text.name ? made.ids : made.type_ids;
}

}  // namespace dagweft
