#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/scratch.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// The rows of some arrays. `change` may replace what is read.
class RowSource : public CustomSource {
 public:
  explicit RowSource(Arrays arrays) : rows(std::move(arrays)) {}

  int64_t size() const override { return rows.at("x").shape()[0]; }
  bool is_augmented() const override { return augments; }

  Array read(const Request& request) const override {
    const Array& all = rows.at(std::string(request.input));
    Array row(Sizes(all.shape().begin() + 1, all.shape().end()), all.dtype());
    std::ranges::copy(all.rows(request.index, 1), row.bytes().begin());
    if (change) change(request, row);
    return row;
  }

  Arrays rows;
  bool augments = false;
  std::function<void(const Request& request, Array& row)> change;
};

Model standardizing_classifier() {
  return Model(document_of(classifier, {"data.validation=0.25", "data.inputs.x.standardize=true"}));
}

TEST_CASE("custom source: it is split, scaled, trained on and predicted as its arrays are") {
  RowSource source(classifier_rows(60));
  Model from_arrays = standardizing_classifier();
  Model from_source = standardizing_classifier();
  CHECK(Json(from_source.fit(source).back()) == Json(from_arrays.fit(source.rows).back()));
  CHECK(from_source.weights() == from_arrays.weights());
  CHECK(Json(from_source.evaluate(source)) == Json(from_arrays.evaluate(source.rows)));
  CHECK(Json(from_source.explain(source)) == Json(from_arrays.explain(source.rows)));
  source.rows.erase("label");
  CHECK(from_source.predict(source) == from_arrays.predict(source.rows));
}

TEST_CASE(
    "custom source: in training, a sample's inputs get one seed, which is new in each epoch") {
  RowSource source(classifier_rows(16));
  std::mutex mutex;
  std::map<std::string, std::set<std::pair<int64_t, uint64_t>>> seeds;
  source.change = [&](const CustomSource::Request& request, Array& /*row*/) {
    const std::scoped_lock lock(mutex);
    if (request.seed) seeds[std::string(request.input)].emplace(request.index, *request.seed);
  };
  Model model = standardizing_classifier();
  model.fit(source);
  source.augments = true;
  model.evaluate(source);
  CHECK(seeds.empty());
  model.fit(source);
  CHECK(seeds["x"].size() == 12 * 3);
  CHECK(seeds["x"] == seeds["label"]);
}

TEST_CASE("custom source: a run resumes on it, and not on another") {
  const testing::Scratch folder;
  const FitOptions options{.run = folder / "run", .resume = true};
  const RowSource source(classifier_rows(40));
  standardizing_classifier().fit(source, options);
  Model longer = standardizing_classifier();
  longer.configure({.epochs = 4});
  CHECK_MENTIONS(error_of([&] { longer.fit(RowSource(classifier_rows(40, 2)), options); }), "data");
  CHECK(longer.fit(source, options).size() == 4);
}

TEST_CASE("custom source: a fault names the sample") {
  const auto error_with = [](std::string_view input, int64_t index, const Array& faulty) {
    RowSource source(classifier_rows(20));
    source.change = [&](const CustomSource::Request& request, Array& row) {
      if (request.input == input && request.index == index) row = faulty;
    };
    return error_of([&] { standardizing_classifier().fit(source); });
  };
  CHECK_MENTIONS(error_with("x", 0, Array({5})), "the data source has samples of shape [5]");
  CHECK_MENTIONS(error_with("x", 7, Array({5})), "sample 7: `x` is [5], but in sample 0 it is [4]");
  CHECK_MENTIONS(error_with("x", 7, Array({4}, {0, NAN, 0, 0})), "sample 7: `x` holds nan");
  CHECK_MENTIONS(error_with("label", 9, Array({}, std::vector{3})), "sample 9: `label` holds 3");
  CHECK_MENTIONS(error_of([] { standardizing_classifier().fit(RowSource(classifier_rows(0))); }),
                 "no rows");

  RowSource failing(classifier_rows(20));
  failing.change = [](const CustomSource::Request& request, Array& /*row*/) {
    if (request.index == 11) throw std::range_error("lost");
  };
  CHECK_THROWS_AS(Model(document_of(classifier)).predict(failing), std::range_error);
}

}  // namespace
}  // namespace dagweft::fixtures
