#include <doctest/doctest.h>

#include <dagweft/data/sources/open.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/fit.hpp>

namespace dagweft {
namespace {

/// The last epoch's record, after training the example as it ships.
Object trained_example(const std::string& name, const std::string& file = "model.json") {
  const Document document = load_document(paths::checkout() + "/examples/" + name + "/" + file);
  const Network network = build_network(document);
  CHECK(render(network.diagnostics) == "");
  Splits splits = open_splits({network}, document.directory);
  LoadedModel loaded(document, make_onednn_backend({.threads = 1}), splits.fitted);
  return fixtures::fit(loaded, splits.train, std::move(splits.validation)).records.back();
}

TEST_CASE("examples: the README shows the short model whole, and it learns") {
  CHECK(read_file(paths::checkout() + "/README.md")
            .find(read_file(paths::checkout() + "/examples/digits/short.json")) !=
        std::string::npos);
  CHECK(trained_example("digits", "short.json")["val_accuracy"].number() > 0.95);
}

TEST_CASE("examples: the sequence models name held-out digits") {
  CHECK(trained_example("lstm")["val_accuracy"].number() > 0.95);
  CHECK(trained_example("transformer")["val_accuracy"].number() > 0.95);
}

// For scale: drawing the mean digit every time has a squared error of 0.073.
TEST_CASE("examples: the autoencoder and the U-Net draw held-out digits") {
  CHECK(trained_example("autoencoder")["val_loss"].number() < 0.016);
  CHECK(trained_example("unet")["val_loss"].number() < 0.012);
}

// For scale: guessing gets a fifth right.
TEST_CASE("examples: the graph network counts hops in held-out graphs") {
  CHECK(trained_example("graph-network")["val_accuracy"].number() > 0.95);
}

TEST_CASE("examples: both heads of the shared encoder learn") {
  const Object record = trained_example("two-heads");
  CHECK(record["val_accuracy"].number() > 0.95);
  CHECK(record["val_rmse"].number() < 1.6);
}

// For scale: a random choice among the 64 of a batch is right once in 64 times.
TEST_CASE("examples: the two towers match the halves of held-out digits") {
  const Object record = trained_example("two-towers");
  CHECK(record["val_accuracy"].number() > 0.45);
  CHECK(record["val_top_k_accuracy"].number() > 0.85);
}

}  // namespace
}  // namespace dagweft
