// Tables, arrays and models that the caller holds in memory.

#include <algorithm>
#include <array>
#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/data/tables/arrow_abi.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/scratch.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// Predicts `price` as 1 times `area`, plus 100 in Bath and 200 in Lyon, and does not learn.
Model fixed_pricer() {
  Model model(document_of(R"({
    "inputs": {"x": {"shape": ["batch", 3]}, "price": {"shape": ["batch", 1]}},
    "nodes": [{"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1, "bias": false},
              {"name": "loss", "op": "mse_loss", "inputs": ["out", "price"]}],
    "outputs": ["out"], "data": {"inputs": {"x": {"columns": ["area", "town"]}}},
    "train": {"loss": "loss", "epochs": 1, "optimizer": {"type": "sgd", "lr": 1e-30}}})"));
  model.set_weights({{"out.weight", Array({1, 3}, {1, 100, 200})}});
  const std::array<int16_t, 4> areas_and_prices = {10, 110, 30, 230};
  model.fit(MemoryTable{{number_column("area", areas_and_prices.data(), 2, 2),
                         text_column("town", {"Bath", "Lyon"}),
                         number_column("price", &areas_and_prices[1], 2, 2)}});
  return model;
}

using Prices = std::vector<double>;

Prices prices_of(Model& model, const DataRef& data) {
  return model.predict_table(data)["price"].values;
}

/// Offers the rows (2, Lyon), (null, Bath) and (4, Lyon) twice. They lie at an offset both in their
/// batch and in its columns, and the towns are in a dictionary.
struct TownStream {
  static TownStream& of(ArrowArrayStream* stream) {
    return *static_cast<TownStream*>(stream->private_data);
  }
  static int schema_of(ArrowArrayStream* stream, ArrowSchema* schema) {
    *schema = {.format = "+s", .n_children = 2, .children = of(stream).fields.data()};
    return 0;
  }
  static int next_of(ArrowArrayStream* stream, ArrowArray* batch) {
    TownStream& self = of(stream);
    if (self.offered == self.failing_batch) return EIO;
    if (self.offered++ == 2) return 0;
    ++self.held;
    *batch = {.length = 3,
              .offset = 1,
              .n_children = 2,
              .children = self.columns.data(),
              .release = [](ArrowArray* own) { --*static_cast<int*>(own->private_data); },
              .private_data = &self.held};
    return 0;
  }
  MemoryTable table() {
    ArrowArrayStream stream{schema_of, next_of, [](ArrowArrayStream*) { return "the line fell"; },
                            [](ArrowArrayStream*) {}, this};
    return table_from_arrow(stream);
  }

  int offered = 0;
  int held = 0;
  int failing_batch = -1;
  uint8_t valid = 0b10111;
  std::array<double, 5> areas = {-1, -1, 2, -1, 4};
  std::array<int8_t, 4> codes = {9, 0, 1, 0};
  std::array<int32_t, 3> ends = {0, 4, 8};
  std::array<const void*, 2> area_buffers = {&valid, areas.data()};
  std::array<const void*, 2> code_buffers = {nullptr, codes.data()};
  std::array<const void*, 3> name_buffers = {nullptr, ends.data(), "LyonBath"};
  ArrowArray names{.length = 2, .buffers = name_buffers.data()};
  ArrowArray area{.length = 4, .null_count = 1, .offset = 1, .buffers = area_buffers.data()};
  ArrowArray town{.length = 4, .buffers = code_buffers.data(), .dictionary = &names};
  std::array<ArrowArray*, 2> columns = {&area, &town};
  ArrowSchema text_field{.format = "u"};
  ArrowSchema area_field{.format = "g", .name = "area"};
  ArrowSchema town_field{.format = "c", .name = "town", .dictionary = &text_field};
  std::array<ArrowSchema*, 2> fields = {&area_field, &town_field};
};

TEST_CASE("memory: a table is read as a file of the same cells") {
  Model model = fixed_pricer();
  const std::array<double, 3> areas = {5, NAN, 7};
  const MemoryTable table{
      {text_column("Town", {"Lyon", "Bath", "Bath"}), number_column("area", areas.data(), 3)}};
  CHECK(prices_of(model, table) == Prices{205, 120, 107});
  const testing::Scratch folder;
  write_file(folder / "new.csv", "Town,area\nLyon,5\nBath,\nBath,7\n");
  CHECK(prices_of(model, folder / "new.csv") == prices_of(model, table));

  const MemoryTable uneven{{text_column("town", {"Lyon"}), table.columns[1]}};
  CHECK_MENTIONS(error_of([&] { model.predict(uneven); }), "`area` has 3 rows, but `town` has 1");
  const MemoryTable wrong{{table.columns[0], text_column("area", {"1", "2", "wide"})}};
  CHECK_MENTIONS(error_of([&] { model.predict(wrong); }), "row 2");
}

TEST_CASE("memory: a stream of Arrow's is borrowed until its table goes") {
  Model model = fixed_pricer();
  TownStream stream;
  {
    const MemoryTable table = stream.table();
    CHECK(prices_of(model, table) == Prices{202, 120, 204, 202, 120, 204});
    CHECK(stream.held == 2);
  }
  CHECK(stream.held == 0);

  TownStream failing{.failing_batch = 1};
  CHECK_MENTIONS(error_of([&] { failing.table(); }), "the line fell");
  CHECK(failing.held == 0);
  TownStream damaged{.codes = {0, 0, 2, 0}};
  CHECK_MENTIONS(error_of([&] { model.predict(damaged.table()); }), "outside its dictionary");
}

TEST_CASE("memory: a view of any type and order is the array that it shows") {
  Model model(document_of(classifier));
  const std::array<int16_t, 8> by_columns = {1, -5, 2, 6, 3, 7, 4, 8};
  const ArrayViews views = {
      {"x", {by_columns.data(), {2, 4}, {Element::Kind::signed_integer, 2}, true}}};
  const Arrays plain = {{"x", Array({2, 4}, {1, 2, 3, 4, -5, 6, 7, 8})}};
  CHECK(std::ranges::equal(model.predict(views).at("logits").floats(),
                           model.predict(plain).at("logits").floats()));
}

TEST_CASE("memory: a model's bytes hold its preprocessing, and damage to them is found") {
  std::string bytes = fixed_pricer().to_bytes();
  Model copy = Model::from_bytes(bytes);
  const MemoryTable row{{text_column("area", {""}), text_column("town", {"Lyon"})}};
  CHECK(prices_of(copy, row) == Prices{220});
  for (size_t at = 0; at < bytes.size(); at += 37)
    CHECK(!error_of([&] { Model::from_bytes(bytes.substr(0, at)); }).empty());
  bytes.back() ^= 1;
  CHECK_MENTIONS(error_of([&] { Model::from_bytes(bytes); }), "damaged");
}

}  // namespace
}  // namespace dagweft::fixtures
