#include <dagweft/data/tables/files/csv_cursor.hpp>

#include <algorithm>

namespace dagweft {
namespace {

constexpr size_t nowhere = std::string_view::npos;

}  // namespace

std::string CsvCell::text() const {
  std::string text;
  for (size_t at = 0; at < written.size(); at += is_quoted && written[at] == '"' ? 2 : 1) {
    text += written[at];
  }
  return text;
}

size_t CsvCursor::after_spaces(size_t at) const {
  while (text_[at] == ' ') ++at;
  return at;
}

size_t CsvCursor::partner_of(size_t quote) const {
  size_t at = text_.find('"', quote + 1);
  while (at != nowhere && text_[at + 1] == '"') at = text_.find('"', at + 2);
  return at;
}

bool CsvCursor::encloses_cell(size_t quote, size_t partner) const {
  if (partner == nowhere || !ends_cell(text_[after_spaces(partner + 1)])) return false;
  if (separator_ != '\t' || width_ < 2) return true;
  // Most TSV files use no quoting, so the closing quote may be an unrelated one, such as an inch
  // mark some rows later.
  const std::string_view inside = text_.substr(quote, partner - quote);
  const size_t lines = std::max(std::ranges::count(inside, '\n'), std::ranges::count(inside, '\r'));
  const size_t tabs = std::ranges::count(inside, '\t');
  return lines == 0 || tabs < width_ - 1;
}

bool CsvCursor::next_row(std::vector<CsvCell>& cells, size_t most) {
  if (is_at_end()) return false;
  cells.clear();
  size_t at = at_;
  do {
    const size_t start = at;
    const size_t quote = at = after_spaces(at);
    const size_t partner = text_[quote] == '"' ? partner_of(quote) : 0;
    if (partner == nowhere && separator_ != '\t') return false;
    const bool is_quoted = partner != 0 && encloses_cell(quote, partner);
    if (is_quoted) at = partner;
    while (!ends_cell(text_[at])) ++at;
    if (cells.size() == most) continue;
    cells.push_back({is_quoted ? std::string_view(&text_[quote + 1], partner - quote - 1)
                               : std::string_view(&text_[start], at - start),
                     is_quoted});
  } while (text_[at++] == separator_);
  if (text_[at - 1] == '\r' && at < text_.size() && text_[at] == '\n') ++at;
  row_start_ = at_;
  at_ = at;
  return true;
}

size_t CsvCursor::whole_rows() const {
  size_t whole = 0;
  for (size_t at = 0;;) {
    const size_t quote = text_.find('"', at);
    const std::string_view unquoted = text_.substr(at, quote - at);
    const auto line_end = std::find_if(unquoted.rbegin(), unquoted.rend(), [](char letter) {
      return letter == '\n' || letter == '\r';
    });
    if (line_end != unquoted.rend()) whole = at + (unquoted.rend() - line_end);
    if (quote == nowhere) return whole;
    const size_t before = text_.substr(0, quote).find_last_not_of(' ');
    at = quote + 1;
    if (before != nowhere && !ends_cell(text_[before])) continue;
    const size_t partner = partner_of(quote);
    if (partner == nowhere) return whole;
    if (encloses_cell(quote, partner)) at = partner + 1;
  }
}

}  // namespace dagweft
