// One table, written in random ways: a model that is trained on one and predicts another gives the
// clean file's predictions, or refuses.

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/api/model.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>
#include <dagweft/tests/data/tables/parquet_writer.hpp>

namespace dagweft::testing {
namespace {

using Random = std::mt19937;
using Texts = std::vector<std::string>;

int below(Random& random, size_t count) { return static_cast<int>(random() % count); }

template <class T>
T one_of(Random& random, const std::vector<T>& choices) {
  return choices[below(random, choices.size())];
}

constexpr int clean_rows = 60;

/// With ISO dates and plain numbers. A column's type says what it holds.
std::vector<TypedColumn> clean_table(Random& random) {
  std::vector<TypedColumn> table = {{"price", "double"}, {"lat", "double"},  {"count", "int64"},
                                    {"day", "date32"},   {"town", "string"}, {"open", "bool"},
                                    {"y", "double"}};
  const int first_year = one_of<int>(random, {1950, 1995, 2021});
  for (int row = 0; row < clean_rows; ++row) {
    const Texts cells = {fmt::to_string((below(random, 40000) - 8000) / 4.0),
                         fmt::format("{:.3f}", 40 + below(random, 160) / 8.0),
                         fmt::to_string(900 + below(random, 9000)),
                         fmt::format("{}-{:02}-{:02}", first_year + below(random, 9),
                                     1 + below(random, 12), 1 + below(random, 28)),
                         one_of<std::string>(random, {"Oslo", "Bath, UK", "Zürich", "St \"Ives\""}),
                         below(random, 2) ? "true" : "false",
                         fmt::to_string(below(random, 400) / 4.0)};
    for (size_t column = 0; column < cells.size(); ++column) {
      const bool is_missing = table[column].name != "y" && below(random, 12) == 0;
      table[column].cells.push_back(is_missing ? "" : cells[column]);
    }
  }
  return table;
}

struct Dialect {
  std::string separator = ",";
  std::string decimal = ".";
  std::string thousands;
  std::string date =
      "{0}-{1:02}-{2:02}";  ///< Of the year, month, day, short year and month's name.
  std::string missing;
  std::string line_end = "\n";
  std::string head;
  bool quotes_all = false;
  bool shouts = false;

  static Dialect at(Random& random) {
    const std::string decimal = one_of<std::string>(random, {".", ","});
    return {one_of<std::string>(random, {decimal == "." ? "," : ";", ",", ";", "\t", "|"}),
            decimal,
            one_of<std::string>(random, {"", "", decimal == "." ? "," : ".", " ", "'"}),
            one_of<std::string>(
                random, {"{0}-{1:02}-{2:02}", "{0}/{1}/{2}", "{2:02}.{1:02}.{0}", "{2}/{1}/{0}",
                         "{1}/{2}/{0}", "{1}/{2}/{3:02}", "{3:02}-{1:02}-{2:02}", "{2}-{4}-{3:02}",
                         "{4} {2}, {0}", "{0}-{1:02}-{2:02}T00:00:00Z"}),
            one_of<std::string>(random, {"", "NA", "null", "#N/A"}),
            one_of<std::string>(random, {"\n", "\r\n"}),
            one_of<std::string>(random, {"", "", "\ufeff", "Sales\n\n"}),
            below(random, 4) == 0,
            below(random, 4) == 0};
  }

  std::string number(std::string text) const {
    size_t end = std::min(text.find('.'), text.size());
    if (end < text.size()) text.replace(end, 1, decimal);
    for (; end > 3 + size_t{text[0] == '-'}; end -= 3) text.insert(end - 3, thousands);
    return text;
  }

  std::string day(const std::string& iso) const {
    const int year = std::stoi(iso);
    const int month = std::stoi(iso.substr(5));
    const std::string name =
        std::string("JanFebMarAprMayJunJulAugSepOctNovDec").substr(3 * (month - 1), 3);
    return fmt::format(fmt::runtime(date), year, month, std::stoi(iso.substr(8)), year % 100, name);
  }

  std::string cell(std::string text, const std::string& type) const {
    if (text.empty()) return missing;
    if (type == "double" || type == "int64") text = number(text);
    if (type == "date32") text = day(text);
    if (shouts)
      std::ranges::transform(text, text.begin(), [](unsigned char x) { return std::toupper(x); });
    if (!quotes_all && text.find_first_of(separator + '"') == std::string::npos) return text;
    std::string quoted;
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return '"' + quoted + '"';
  }

  std::string file(const std::vector<TypedColumn>& table) const {
    std::string text = head;
    for (int row = -1; row < std::ssize(table[0].cells); ++row) {
      Texts cells;
      for (const TypedColumn& column : table) {
        cells.push_back(row < 0 ? cell(column.name, "") : cell(column.cells[row], column.type));
      }
      text += fmt::format("{}{}", fmt::join(cells, separator), line_end);
    }
    return text;
  }
};

std::string random_parquet(std::vector<TypedColumn> table, Random& random) {
  static const std::map<std::string, Texts> types = {
      {"double", {"double", "float", "decimal", "string"}},
      {"int64", {"int64", "int32", "double", "string"}},
      {"date32", {"date32", "timestamp", "string", "dictionary"}},
      {"string", {"string", "dictionary", "binary"}},
      {"bool", {"bool", "string"}}};
  for (TypedColumn& column : table) column.type = one_of(random, types.at(column.type));
  return parquet_bytes(table);
}

/// Those rows, with the columns in any order.
struct RandomFile {
  RandomFile(std::vector<TypedColumn> table, const Sizes& rows, Random& random) {
    for (TypedColumn& column : table) {
      const Texts all = std::exchange(column.cells, {});
      for (const int64_t row : rows) column.cells.push_back(all[row]);
    }
    const auto is_late = [](const std::string& day) {
      return !day.empty() && day.substr(8) > "12";
    };
    shows_date_order = std::ranges::any_of(table[3].cells, is_late);
    std::ranges::shuffle(table, random);
    if (below(random, 4) > 0) dialect = Dialect::at(random);
    bytes = dialect ? dialect->file(table) : random_parquet(table, random);
  }

  /// Nothing can tell `1/2/2024` from `2/1/2024` in files that are otherwise alike.
  bool passes_for(const RandomFile& training) const {
    if (!dialect || !training.dialect || shows_date_order) return false;
    const std::string own = dialect->date.substr(0, 4);
    const std::string other = training.dialect->date.substr(0, 4);
    return dialect->separator == training.dialect->separator && own != other && own[3] == other[3];
  }

  std::optional<Dialect> dialect;
  std::string bytes;
  bool shows_date_order;
};

constexpr std::string_view shop_model = R"({"version": 1,
  "inputs": {"x": {"shape": ["batch", 15]}, "y": {"shape": ["batch", 1]}},
  "nodes": [{"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1},
            {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
  "outputs": ["out"], "train": {"loss": "loss", "epochs": 1, "batch_size": 64},
  "data": {"train": "training", "inputs": {
    "x": {"columns": ["price", "lat", "count", "day", "town", "open"], "standardize": true},
    "y": {"standardize": true}}}})";

/// By way of its run, so that all that it knows has been stored.
std::optional<Model> trained_on(const Scratch& folder, const std::string& file) try {
  write_file(folder / "model.json", shop_model);
  write_file(folder / "training", file);
  Model model = Model::load(folder / "model.json");
  model.fit({});
  model.save(folder / "run", Overwrite::yes);
  return Model::load(folder / "run");
} catch (const Error& error) {
  CHECK_MENTIONS(error.what(), "is ambiguous");
  return std::nullopt;
}

/// Empty if the file is refused.
Numbers predicted_by(Model& model, const Scratch& folder, const std::string& file) try {
  write_file(folder / "later", file);
  const Array out = model.predict_file(folder / "later").at("out");
  return {out.floats().begin(), out.floats().end()};
} catch (const Error& error) {
  CHECK_MENTIONS(error.what(), "is ambiguous");
  return {};
}

TEST_CASE("spellings: any two ways to write a table give equal predictions, or a refusal") {
  const char* const asked = std::getenv("DAGWEFT_RANDOM_TABLES");
  const int tables = asked ? std::stoi(asked) : 30;
  constexpr int later_files = 8;
  int equal = 0;
  for (int seed = 0; seed < tables; ++seed) {
    Random random(seed);
    const Scratch folder;
    const std::vector<TypedColumn> table = clean_table(random);
    std::optional<Model> model = trained_on(folder, Dialect().file(table));
    const Numbers expected = predicted_by(model.value(), folder, Dialect().file(table));
    Sizes rows(clean_rows);
    std::iota(rows.begin(), rows.end(), 0);
    const RandomFile training(table, rows, random);
    INFO("seed ", seed, ", trained on\n",
         training.dialect ? training.bytes.substr(0, 400) : "Parquet");
    model = trained_on(folder, training.bytes);
    for (int file = 0; file < later_files && model; ++file) {
      std::ranges::shuffle(rows, random);
      const Sizes chosen(rows.begin(), rows.begin() + one_of<int>(random, {1, 1, 3, clean_rows}));
      const RandomFile later(table, chosen, random);
      if (later.passes_for(training)) continue;
      INFO("then\n", later.dialect ? later.bytes.substr(0, 400) : "Parquet");
      const Numbers actual = predicted_by(*model, folder, later.bytes);
      Numbers wanted;
      for (const int64_t row : chosen) wanted.push_back(expected[row]);
      CHECK((actual.empty() || are_near(actual, wanted, 1e-3)));
      equal += !actual.empty();
    }
  }
  // Refusing everything would pass the above.
  CHECK(equal > tables * later_files / 2);
}

}  // namespace
}  // namespace dagweft::testing
