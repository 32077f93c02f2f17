#include <dagweft/data/tables/cell_text.hpp>

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <utf8proc.h>

namespace dagweft {
namespace {

// Only these spellings, since `na` and `Nan` can be words and names.
constexpr Words exact_missing_words = {"NA", "NaN", "nan"};
// The last six are formulas that failed.
constexpr Words missing_words = {"",        "n/a",     "#n/a",  "<na>",  "null",   "?",     "\\n",
                                 "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"};
constexpr Words missing_number_words = {"na", "nan", "-nan", "nat", "none",
                                        "-",  "--",  "–",    "—",   "."};

std::string mapped_unicode(std::string_view text, int options) {
  // Most names are printable ASCII, of which only the case can change.
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
    std::string plain(text);
    for (char& letter : plain) {
      if ((options & UTF8PROC_CASEFOLD) != 0 && letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return plain;
  }
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<char*>(result), size);
}

}  // namespace

bool strip_prefix(std::string_view& text, Words prefixes) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](auto word) { return text.starts_with(word); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool strip_suffix(std::string_view& text, Words suffixes) {
  const auto* found =
      std::ranges::find_if(suffixes, [&](auto word) { return text.ends_with(word); });
  if (found != suffixes.end()) text.remove_suffix(found->size());
  return found != suffixes.end();
}

bool is_any_of(std::string_view text, Words lower_case_words) {
  return std::ranges::any_of(lower_case_words, [&](std::string_view word) {
    return std::ranges::equal(text, word, {}, [](unsigned char letter) {
      return static_cast<char>(std::tolower(letter));
    });
  });
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](unsigned char letter) { return letter <= ' '; };
  do {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  } while (strip_prefix(text, {"\u00a0"}) || strip_suffix(text, {"\u00a0"}));
  return text;
}

std::optional<double> boolean_value(std::string_view text) {
  if (is_any_of(trimmed(text), {"true"})) return 1;
  if (is_any_of(trimmed(text), {"false"})) return 0;
  return std::nullopt;
}

bool means_missing(std::string_view text, bool among_numbers) {
  text = trimmed(text);
  return std::ranges::count(exact_missing_words, text) > 0 || is_any_of(text, missing_words) ||
         (among_numbers && is_any_of(text, missing_number_words));
}

MissingSpellings missing_spellings(bool among_numbers) {
  MissingSpellings spellings{exact_missing_words, missing_words};
  if (among_numbers)
    spellings.in_any_case.insert(spellings.in_any_case.end(), missing_number_words);
  return spellings;
}

bool means_total(std::string_view text) {
  text = trimmed(text);
  strip_suffix(text, {":"});
  return is_any_of(text, {"total",      "totals",         "grand total", "sum",   "summe",
                          "gesamt",     "gesamtergebnis", "gesamtsumme", "somme", "total général",
                          "totale",     "total general",  "total geral", "suma",  "totaal",
                          "eindtotaal", "summa",          "razem",       "Итого", "合计",
                          "总计",       "合計",           "総計"});
}

std::string composed(std::string_view text) {
  return mapped_unicode(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string loose_key(std::string_view text) {
  std::string key = mapped_unicode(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                             UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::erase_if(key, [](unsigned char letter) { return letter <= ' ' || letter == '_'; });
  if (key.size() > 1 && key.back() == '.') key.pop_back();
  return key;
}

std::string shown_cell(std::string_view text) {
  constexpr size_t longest = 60;
  size_t end = std::min(text.size(), longest);
  while (end < text.size() && (text[end] & 0xc0) == 0x80) ++end;
  std::string shown = "`";
  for (const char letter : text.substr(0, end)) {
    if (static_cast<unsigned char>(letter) < ' ') {
      shown += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      shown += letter;
    }
  }
  return shown + (end < text.size() ? "...`" : "`");
}

}  // namespace dagweft
