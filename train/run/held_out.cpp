#include <dagweft/train/run/held_out.hpp>

#include <fmt/format.h>

#include <dagweft/data/sources/open.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

/// A split that is a share of the training data holds other rows once that data has changed.
void require_unchanged(const Dataset& rows, const std::string& expected, const std::string& what) {
  if (expected.empty() || fingerprint_of(rows) == expected) return;
  throw Error(Code::data_changed,
              fmt::format("the data has changed since training, so its {} would hold rows that "
                          "were trained on",
                          what),
              {}, fmt::format("name rows that were held out with {}", vocabulary().data));
}

DataRequest request_for(const Network& network, const Session& session) {
  return {.network = network, .note = session.listener.on_note, .threads = session.threads};
}

std::shared_ptr<LoadedModel> load_with_weights(const StoredModel& run, const Session& session) {
  return std::make_shared<LoadedModel>(load_model(run, run.weights(), session));
}

/// The run's own model, on its test split if it has one.
HeldOut open_own(const StoredModel& run, const Session& session) {
  const std::shared_ptr<LoadedModel> model = load_with_weights(run, session);
  Network network = model->network();
  if (network.train["refit"] == Json(true)) network.data.erase("validation");
  HeldOut held_out{.split = has_test_split(network.data) ? "test" : "validation"};
  std::optional<Dataset> rows =
      open_held_out(request_for(network, session), run.document.directory, run.facts.fitted);
  if (!rows) return held_out;
  const Json& source = network.data[held_out.split];
  if (source.is_number() || source.is_null())
    require_unchanged(*rows, run.facts.held_out_fingerprint, held_out.split + " share");
  held_out.parts.push_back({model, std::move(*rows)});
  return held_out;
}

/// It measures as the whole run does, whose settings may have been overridden.
StoredModel open_part(const StoredModel& run, const Object& settings, const std::string& name) {
  StoredModel part = open_model(part_folder(run.run, name));
  part.facts.calibration = run.facts.calibration;
  Object& train = section_in(part.document.root.object(), "train");
  for (const char* key :
       {"metrics", "top_k", "batch_size", "precision", "threshold", "temperature_scaling"}) {
    if (!settings[key].is_null()) train.set(key, settings[key]);
  }
  return part;
}

HeldOut open_parts(const StoredModel& run, Network network, const RunParts& parts,
                   const Session& session) {
  HeldOut held_out{.split = parts.folds() > 0 ? "out-of-fold" : "validation",
                   .remark = remark_on_parts(parts.folds(), network.train["refit"] == Json(true))};
  for (const Member& part : parts.held_out)
    held_out.parts.push_back(
        {load_with_weights(open_part(run, network.train, part.key), session), {{}, {}}});

  // The parts read their rows as their own graph wants them, from where the whole run says.
  Object data = std::move(network.data);
  network = held_out.parts[0].model->network();
  network.data = std::move(data);
  std::vector<Dataset> rows = open_validation(request_for(network, session), run.document.directory,
                                              held_out.parts[0].model->fitted(), parts.folds());
  if (rows.size() != held_out.parts.size()) return {.split = held_out.split};
  for (size_t part = 0; part < rows.size(); ++part) {
    require_unchanged(rows[part], parts.held_out.begin()[part].value.text(),
                      parts.folds() > 0 ? "folds" : "validation share");
    held_out.parts[part].rows = std::move(rows[part]);
  }
  return held_out;
}

}  // namespace

std::string remark_on_parts(int64_t folds, bool is_refit) {
  const std::string measured =
      folds > 0
          ? fmt::format("Each row is measured by the one of {} models that held it out.", folds)
          : "These figures are of a first model, which held these rows out.";
  return measured + (is_refit ? " The run predicts with another, trained on them too."
                              : " The run predicts with their mean.");
}

int64_t HeldOut::rows() const {
  int64_t count = 0;
  for (const HeldOutPart& part : parts) count += part.rows.size();
  return count;
}

HeldOut open_held_out(const StoredModel& run, UseTest use_test, const Session& session) {
  run.weights();  // It throws if the run is not finished.
  Network network = build_network(run.document, build_options(run.facts.fitted, Mode::inference));
  const bool has_test = has_test_split(network.data);
  if (has_test && use_test == UseTest::yes) return open_own(run, session);
  if (const std::optional<RunParts> parts = read_parts(run.run))
    return open_parts(run, std::move(network), *parts, session);
  if (network.train["refit"] == Json(true)) {
    throw Error(Code::run,
                fmt::format("`{}` was trained on its validation rows too, and lacks the part that "
                            "held them out",
                            run.run.string()),
                {}, fmt::format("name other rows with {}", vocabulary().data));
  }
  if (!has_test) return open_own(run, session);
  // The run's fingerprint is that of its test split, so that tells whether the data has changed.
  const std::shared_ptr<LoadedModel> model = open_own(run, session).parts[0].model;
  HeldOut held_out{.split = "validation"};
  for (Dataset& rows :
       open_validation(request_for(network, session), run.document.directory, run.facts.fitted))
    held_out.parts.push_back({model, std::move(rows)});
  return held_out;
}

}  // namespace dagweft
