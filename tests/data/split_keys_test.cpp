// `data.split`, folds, and what `init` chooses.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <dagweft/data/split.hpp>
#include <dagweft/data/starter/starter.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {
namespace {

Numbers numbered_keys(int count, const std::function<double(int)>& key) {
  Numbers keys(count);
  for (int row = 0; row < count; ++row) keys[row] = key(row);
  return keys;
}

std::set<double> keys_among(const Numbers& keys, const Sizes& rows) {
  std::set<double> found;
  for (const int64_t row : rows) found.insert(keys[row]);
  return found;
}

std::string rows_of_text(std::string table, int count, const std::function<std::string(int)>& row) {
  for (int at = 0; at < count; ++at) table += '\n' + row(at);
  return table + '\n';
}

TEST_CASE("split: groups stay whole, and each class gives its share") {
  SplitKeys keys{.classes = numbered_keys(500, [](int row) { return row % 100 < 10; }),
                 .groups = numbered_keys(500, [](int row) { return row % 100; })};
  for (keys.seed = 0; keys.seed < 10; ++keys.seed) {
    const Partition parts = split_rows(500, keys, {.validation = 0.1, .test = 0.2});
    CHECK(keys_among(keys.groups, parts.train).size() == 70);
    CHECK(keys_among(keys.groups, parts.validation).size() == 10);
    CHECK(keys_among(keys.groups, parts.test).size() == 20);
    CHECK(std::ranges::count(keys.of(parts.test).classes, 1) == 10);
    CHECK(split_rows(500, keys, {.test = 0.2}).test == parts.test);
    CHECK(split_rows(500, keys, {.test = 0.2, .fold = {2, 4}}).test == parts.test);
  }
  // A group that is most of the table stays for training.
  keys = {.groups = numbered_keys(100, [](int row) { return row < 80 ? 0 : row / 5; })};
  CHECK(split_rows(100, keys, {.validation = 0.1}).validation.size() == 10);
}

TEST_CASE("split: the latest rows are held out, and equal times stay together") {
  const SplitKeys keys{.times = {5, 1, 4, 4, NAN, 2, 4, 3, 5, 1, 2}};
  const Partition parts = split_rows(11, keys, {.validation = 0.2, .test = 0.1});
  CHECK(parts.test == Sizes{0, 8});
  CHECK(parts.validation == Sizes{2, 3, 6});
  CHECK(parts.train == Sizes{1, 4, 5, 7, 9, 10});
}

TEST_CASE("split: folds hold every row once, stratified or by group") {
  SplitKeys keys{.classes = numbered_keys(103, [](int row) { return row < 10; })};
  for (const bool has_groups : {false, true}) {
    if (has_groups) keys.groups = numbered_keys(103, [](int row) { return row >> 1; });
    std::multiset<int64_t> rows;
    for (int64_t fold = 1; fold <= 5; ++fold) {
      const Partition parts = split_rows(103, keys, {.fold = {fold, 5}});
      rows.insert(parts.validation.begin(), parts.validation.end());
      CHECK(parts.train.size() + parts.validation.size() == 103);
      CHECK(std::abs(std::ssize(parts.validation) - 21) <= 1);
      CHECK(std::ranges::count(keys.of(parts.validation).classes, 1) == 2);
      if (!has_groups) continue;
      CHECK(keys_among(keys.groups, parts.train).size() +
                keys_among(keys.groups, parts.validation).size() ==
            52);
    }
    CHECK(Sizes(rows.begin(), rows.end()) == axis_range(0, 103));
  }
}

TEST_CASE("split: folds by time are those of TimeSeriesSplit") {
  const SplitKeys keys{.times = numbered_keys(14, [](int row) { return row; })};
  for (int64_t fold = 1; fold <= 3; ++fold) {
    const Partition parts = split_rows(14, keys, {.fold = {fold, 3}});
    CHECK(parts.train == axis_range(0, 2 + 3 * fold));
    CHECK(parts.validation == axis_range(2 + 3 * fold, 5 + 3 * fold));
  }
}

TEST_CASE("split: its column is read in any spelling, and is no feature") {
  for (const std::vector<std::string>& days :
       {std::vector<std::string>{"2024-01-02", "2023-12-31", "", "2023-02-13"},
        {"02.01.2024", "31.12.2023", "NA", "13.02.2023"},
        {"1/2/2024", "12/31/2023", "", "2/13/2023"},
        {"2024", "2023", "", "1999"}}) {
    DataFixture fixture = DataFixture::regressor(
        "1", "1", R"("train": "t.csv", "validation": 0.3, "split": {"time": "day"})");
    fixture.write("t.csv", rows_of_text("day,a,y", 4, [&](int row) {
                    return fmt::format("{},{},1", days[row], row);
                  }));
    const Splits splits = fixture.splits();
    CHECK(fixture.values(*splits.validation, "x", 1) == Numbers{0});
    CHECK_MENTIONS(fixture.notes, "1 of the rows have no `day`");
    fixture.write("new.csv", "a\n7\n");
    CHECK(fixture.unlabelled("new.csv", splits.fitted).size() == 1);
  }
}

TEST_CASE("split: what cannot be split is refused") {
  DataFixture fixture = DataFixture::regressor(
      "1", "1", R"("train": "t.csv", "validation": 0.3, "split": {"time": "day"})");
  fixture.write("t.csv", "day,a,y\n2020,1,1\n2020,2,2\n");
  CHECK_MENTIONS(fixture.failure(), "1 value of `day`", "no sample for validation");
  fixture.write("t.csv", "day,a,y\nmon,1,1\ntue,2,2\n");
  CHECK_MENTIONS(fixture.failure(), "no date or number");
}

TEST_CASE("split: windows are cut at one time for all series, or by whole series") {
  const auto held_out_targets = [](std::string_view split) {
    DataFixture fixture =
        DataFixture::regressor("2, 1", "1",
                               fmt::format(R"("train": "t.csv", "validation": 0.25, "split": {},
        "window": {{"length": 2, "by": "s", "sort_by": "t"}},
        "inputs": {{"x": {{"column": "v"}}, "y": {{"column": "v"}}}})",
                                           split));
    fixture.write("t.csv", rows_of_text("s,t,v", 12, [](int row) {
                    return fmt::format("{},{},{}", row / 8, row % 8, row);
                  }));
    return fixture.values(*fixture.splits().validation, "y", 1);
  };
  CHECK(held_out_targets(R"({"time": "t"})") == Numbers{5, 6, 7});
  CHECK(held_out_targets(R"({"group": "s"})") == Numbers{10, 11});
}

TEST_CASE("split: in a fold, the categories that it was not trained on are unknown") {
  DataFixture fixture(R"({
    "inputs": {"id": {"shape": ["batch"], "dtype": "int32"}, "x": {"shape": ["batch", 4]},
               "y": {"shape": ["batch", 1]}},
    "nodes": [{"name": "e", "op": "embedding", "inputs": ["id"], "num_embeddings": 5, "embedding_dim": 1},
              {"name": "l", "op": "linear", "inputs": ["x"], "out_features": 1},
              {"name": "out", "op": "add", "inputs": ["e", "l"]},
              {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
    "outputs": ["out"], "train": {"loss": "loss"},
    "data": {"train": "t.csv", "split": {"group": "id"}, "inputs": {"x": {"column": "id"}}}})");
  fixture.write("t.csv", "id,y\na,1\nb,2\nc,3\nd,4\n");
  for (const Splits& fold : open_folds({fixture.network}, fixture.folder / "", 2)) {
    CHECK(fixture.values(*fold.validation, "id", 1) == Numbers{4, 4});
    Numbers mixture(8);
    for (const double known : fixture.values(fold.train, "id", 1))
      mixture[static_cast<size_t>(known)] = mixture[static_cast<size_t>(known) + 4] = 0.5;
    CHECK(fixture.values(*fold.validation, "x", 4) == mixture);
  }
}

TEST_CASE("starter: it holds out the latest rows, and measures new ids apart") {
  const Scratch folder;
  const auto choice = [&](const std::string& header, const std::function<std::string(int)>& cells,
                          StarterRequest request = {}) {
    write_file(folder / "t.csv", rows_of_text("a,y," + header, 400, [&](int row) {
                 return fmt::format("{}.5,{}.5,{}", row % 7, row % 31, cells(row));
               }));
    request.data = folder / "t.csv";
    request.target = "y";
    return make_starter(request).model["data"]["split"];
  };
  const auto day = [](int at) {
    return fmt::format("2024-{:02}-{:02}", 1 + at / 28 % 12, 1 + at % 28);
  };
  const auto scattered = [&](int row) { return day(row * 101); };
  const auto lifelong = [](int row) { return fmt::format("{}-03-04", 1940 + row * 37 % 60); };
  const auto of = [](const char* key, const char* column) { return Json(Object{{key, column}}); };

  CHECK(choice("sold", scattered) == of("time", "sold"));
  CHECK(choice("shipped,ordered", [&](int row) { return scattered(row) + "," + day(row / 2); }) ==
        of("time", "ordered"));
  CHECK(choice("dateOfBirth", scattered).is_null());
  CHECK(choice("last_login", scattered).is_null());
  CHECK(choice("geboren", lifelong).is_null());
  CHECK(choice("left", [&](int row) { return row % 2 ? scattered(row) : ""; }).is_null());
  CHECK(choice("geboren", lifelong, {.time = "Geboren"}) == of("time", "geboren"));

  const auto repeated = [](int row) { return std::to_string(row / 4); };
  CHECK(choice("patient_id", repeated) == of("unseen", "patient_id"));
  CHECK(choice("weight", repeated).is_null());
  CHECK(choice("shop_id", [](int row) { return std::to_string(row % 5); }).is_null());
  CHECK(choice("weight", repeated, {.group = "weight"}) == of("group", "weight"));
  CHECK_THROWS_WITH(choice("weight", repeated, {.group = "wieght"}),
                    doctest::Contains("no column"));
}

}  // namespace
}  // namespace dagweft::testing
