// What a run stores beside its model and its weights: its checkpoint, and `run.json`.

#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/runtime/stored/load.hpp>
#include <dagweft/train/run/identity.hpp>
#include <dagweft/train/run/run_folder.hpp>

namespace dagweft::fuzz {
namespace {

struct StoredRun {
  StoredModel model = open_model(DAGWEFT_SOURCE_DIR "/tests/formats/1/run", {"train.max_steps=6"});
  LoadedModel loaded = load_model(model, {}, {.threads = 1});
  DataRequest request{.network = loaded.network(), .threads = 1};
  Splits splits = open_splits(request, model.document.directory);
  Trainer trainer{loaded, splits.train, splits.validation};
  Json identity = identity_of(loaded, splits);
};

void resume(StoredRun& run, const std::filesystem::path& file) {
  despite_refusal([&] { require_same_identity(read_checkpoint(file).identity, run.identity); });
  // As if the checksum were right, which by chance it never would be.
  run.trainer.restore(source_of(file));
  for (int step = 0; step < 4 && !run.trainer.is_finished(); ++step) {
    run.trainer.is_at_end_of_epoch() ? run.trainer.close_epoch() : run.trainer.train_batch();
  }
  read_all(run.trainer.result());
}

void read_data_as_stored(const StoredRun& run, const std::filesystem::path& folder) {
  const Fitted fitted = open_model(folder).facts.fitted;
  const Network network = build_network(run.model.document, build_options(fitted, Mode::inference));
  const DataRequest request{.network = network, .threads = 1};
  read_through(*open_held_out(request, run.model.document.directory, fitted), network);
}

}  // namespace

void try_input(std::string_view input) {
  static StoredRun run;
  static const auto model = scratch_file(run_files::model, to_string(run.model.document.root));
  if (!input.starts_with("{\"")) return resume(run, scratch_file(run_files::checkpoint, input));
  read_data_as_stored(run, scratch_file(run_files::facts, input).parent_path());
}

}  // namespace dagweft::fuzz
