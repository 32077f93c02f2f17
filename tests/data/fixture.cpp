#include <dagweft/tests/data/fixture.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/array_files.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/npy.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::testing {

std::filesystem::path data_file(std::string_view name) {
  return std::filesystem::path(paths::checkout()) / "tests/data/files" / name;
}

DataFixture DataFixture::classifier(std::string_view shape, std::string_view data) {
  return DataFixture(fmt::format(R"({{
    "version": 1,
    "inputs": {{"x": {{"shape": ["batch", {}]}}, "label": {{"shape": ["batch"], "dtype": "int32"}}}},
    "nodes": [{{"op": "flatten", "start_dim": 1}},
              {{"name": "out", "op": "linear", "out_features": 3}},
              {{"name": "loss", "op": "cross_entropy", "inputs": ["out", "label"]}}],
    "outputs": ["out"], "train": {{"loss": "loss"}}, "data": {{{}}}}})",
                                 shape, data));
}

DataFixture DataFixture::regressor(std::string_view shape, std::string_view target_shape,
                                   std::string_view data) {
  return DataFixture(regression_model(shape, target_shape, data));
}

std::string regression_model(std::string_view shape, std::string_view target_shape,
                             std::string_view data) {
  return fmt::format(R"({{
    "version": 1,
    "inputs": {{"x": {{"shape": ["batch", {}]}}, "y": {{"shape": ["batch", {}]}}}},
    "nodes": [{{"name": "out", "op": "mean", "inputs": ["x"]}},
              {{"op": "mean", "inputs": ["y"]}},
              {{"name": "loss", "op": "mse_loss", "inputs": ["out", "mean_0"]}}],
    "outputs": ["out"], "train": {{"loss": "loss"}}, "data": {{{}}}}})",
                     shape, target_shape, data);
}

DataFixture::DataFixture(const std::string& model)
    : network(build_network({parse_json({"model.json", model})})) {}

void DataFixture::write(std::string_view name, std::string_view bytes) const {
  create_directories((folder / name).parent_path());
  write_file(folder / name, bytes);
}

void DataFixture::write(std::string_view name, const Array& array) const {
  write_file(folder / name, [&](std::ostream& out) { write_npy(out, array); });
}

Splits DataFixture::splits() {
  return open_splits({.network = network,
                      .note = [&](const std::string& text) { notes += text + "\n"; },
                      .threads = 2},
                     folder / "");
}

Dataset DataFixture::unlabelled(std::string_view name, const Fitted& fitted,
                                const std::string& id_column) {
  const Fitted stored = fitted_from_json(parse_json({"data.json", to_string(to_json(fitted))}));
  return open_dataset(
      {network, false, id_column.empty() ? std::vector<std::string>() : std::vector{id_column},
       [&](const std::string& text) { notes += text + "\n"; }},
      {name, folder / ""}, stored);
}

std::string DataFixture::failure() {
  try {
    splits();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Numbers DataFixture::values(const Dataset& data, std::string_view input, int64_t size,
                            std::optional<uint64_t> augmentation) const {
  const auto inputs = network.graph.nodes_of(OpId::input);
  const Node* node =
      *std::ranges::find_if(inputs, [&](const Node* each) { return each->name() == input; });
  Array array({data.size() * size},
              std::max(network.graph.type(node->outputs[0]).dtype, DType::int32));
  std::vector<int64_t> samples(data.size());
  std::iota(samples.begin(), samples.end(), 0);
  data.read(input, samples, array.bytes().data(), augmentation);
  Numbers numbers;
  for (int64_t at = 0; at < array.size(); ++at) numbers.push_back(array.at(at));
  return numbers;
}

bool are_near(const Numbers& actual, const Numbers& expected, double tolerance) {
  return std::ranges::equal(actual, expected,
                            [&](double a, double b) { return std::abs(a - b) <= tolerance; });
}

}  // namespace dagweft::testing
