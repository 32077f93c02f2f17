#include <dagweft/train/run/run_folder.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/runtime/adapter.hpp>
#include <dagweft/runtime/stored/tokenizer_copies.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/run/event_files.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

constexpr const char* next_checkpoint = "checkpoint.next.safetensors";
/// They are removed in this order, so that a kill midway leaves a run that can still be resumed.
constexpr std::array result_files = {
    run_files::adapter_weights, run_files::adapter_config, run_files::weights,
    run_files::metrics,         next_checkpoint,           run_files::previous_checkpoint,
    run_files::checkpoint};
/// They only show the results, and a run is whole without them.
constexpr std::array report_files = {run_files::outcome, run_files::report};

/// Whether it is the temporary copy of one of the run's files, left behind by a kill.
bool is_abandoned_draft(const fs::path& file) {
  const std::string name = file.stem().stem().string();
  const bool is_ours = name == run_files::model || name == run_files::facts || is_copy_name(name) ||
                       std::ranges::count(result_files, name) > 0 ||
                       std::ranges::count(report_files, name) > 0;
  const std::string process = file.stem().extension().string();
  return is_ours && file.extension() == draft_extension &&
         process.find_first_not_of(".0123456789") == std::string::npos;
}

/// Checks before locking, so that a folder which is refused gets no lock file.
fs::path with_room_for_run(const fs::path& folder, IfRunExists policy) {
  require_room_for_run(folder, policy);
  return folder;
}

void remove_results(const fs::path& run) {
  std::error_code ignored;
  for (const char* file : report_files) remove(run / file, ignored);
  std::ranges::for_each(event_files(run), retire_event_file);
  for (const char* file : result_files) remove(run / file);
}

/// Its folder stays if it holds files that are not the run's.
void remove_part(const fs::path& part) {
  remove_results(part);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(part), {})) {
    const std::string name = file.filename();
    if (name == ".lock" || name == run_files::model || is_copy_name(name) ||
        is_abandoned_draft(file))
      remove(file);
  }
  remove(part / run_files::facts);
  std::error_code not_empty;
  remove(part, not_empty);
}

Object workers_of(const Trainer& trainer) {
  return {{"threads", trainer.threads()}, {"ranks", trainer.loaded().ranks().size()}};
}

std::pair<int64_t, size_t> position_of(const Trainer& trainer) {
  return {trainer.batches(), trainer.history().records().size()};
}

}  // namespace

void require_room_for_run(const fs::path& folder, IfRunExists policy) {
  const auto holds = [&](const char* file) { return exists(folder / file); };
  const bool has_results = std::ranges::any_of(result_files, holds);
  const bool has_reports = std::ranges::any_of(report_files, holds);
  if (!has_results && !has_reports && !holds(run_files::model) && !holds(run_files::facts)) return;

  // Training writes the facts first, and an imported run has weights.
  if (!has_run_facts(folder) && !(holds(run_files::model) && holds(run_files::weights))) {
    throw Error(Code::run,
                fmt::format("`{}` is not a run, but has files of the names that a run would write",
                            folder.string()),
                {}, "choose another folder");
  }
  if (policy != IfRunExists::refuse) return;
  throw Error(Code::run, fmt::format("`{}` already holds a run", folder.string()), {},
              fmt::format("continue it with {}, replace it with {}, or choose another folder",
                          vocabulary().resume, vocabulary().overwrite));
}

RunFolder::RunFolder(const fs::path& folder, IfRunExists policy, Json identity)
    : lock_(with_room_for_run(folder, policy)),
      folder_(lock_.folder()),
      identity_(std::move(identity)) {
  require_room_for_run(folder, policy);  // Another process may have held the lock meanwhile.
}

std::optional<Checkpoint> RunFolder::newest_checkpoint(const Warn& warn) const {
  Diagnostics damage;
  for (const char* name : {run_files::checkpoint, run_files::previous_checkpoint}) {
    if (!exists(folder_ / name)) continue;
    try {
      Checkpoint checkpoint = read_checkpoint(folder_ / name);
      if (!damage.empty() && warn) {
        damage[0].severity = Severity::warning;
        damage[0].notes.emplace_back("going on from the one before it");
        warn(damage);
      }
      // A sound older checkpoint becomes the newest. Otherwise the next save would replace it with
      // the damaged one.
      move_file(folder_ / name, folder_ / run_files::checkpoint);
      return checkpoint;
    } catch (const DamagedCheckpoint& error) {
      damage.push_back(error.diagnostics()[0]);
    }
  }
  if (!damage.empty()) throw Error(std::move(damage));
  return std::nullopt;
}

bool RunFolder::resume(Trainer& trainer, const Warn& warn,
                       const AreEquivalent& are_equivalent) try {
  const std::optional<Checkpoint> checkpoint = newest_checkpoint(warn);
  if (!checkpoint) {
    if (!exists(folder_ / run_files::weights)) return false;
    throw Error(
        Code::run,
        fmt::format("cannot resume `{}`: it has no checkpoint", shown_path(folder_).string()), {},
        fmt::format("to go on from its weights, train into a new folder with {}",
                    vocabulary().weights_of_run));
  }
  require_same_identity(checkpoint->identity, identity_, are_equivalent);
  trainer.restore(checkpoint->state);
  saved_position_ = position_of(trainer);
  for (const Member& now : workers_of(trainer)) {
    const Json& before = checkpoint->identity[now.key];
    if (before == now.value || !warn) continue;
    warn({{.message = fmt::format("the run used {} {} and now uses {}, so its rounding will "
                                  "differ from an unbroken run's",
                                  to_string(before), now.key, to_string(now.value)),
           .severity = Severity::warning,
           .code = Code::resume}});
  }
  return true;
} catch (Error& error) {
  error.classify(Code::resume);
  throw;
}

void RunFolder::clear() {
  clear_results();
  std::ranges::for_each(part_folders(folder_), remove_part);
  forget_parts(folder_);
}

void RunFolder::clear_results() { remove_results(folder_); }

Json RunFolder::describe(Json model, const RunFacts& facts) {
  const Tokenizers& tokenizers = facts.fitted.tokenizers;
  if (!has_run_facts(folder_)) require_room_for_copies(tokenizers, folder_);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder_), {})) {
    if (is_abandoned_draft(file)) remove(file);
  }
  write_copies(tokenizers, folder_, model);
  const std::string facts_text = to_pretty_string(to_json(facts));
  // A new folder first needs the facts, which mark it as a run. An old run's facts must keep their
  // version until its model has been migrated.
  if (!has_run_facts(folder_)) write_file(folder_ / run_files::facts, facts_text);
  write_file(folder_ / run_files::model, format_model(model));
  write_file(folder_ / run_files::facts, facts_text);
  return model;
}

void RunFolder::replace_by(const Json& model, const RunFacts& facts, const ArraySource& weights) {
  // A tokenizer that cannot be read must not cost the run that is there.
  RunFacts whole = facts;
  whole.fitted.tokenizers = tokenizers_of(model["data"]["inputs"], facts.fitted.tokenizers);
  clear();
  describe(model, whole);
  write_arrays(folder_ / run_files::weights, weights);
}

void RunFolder::write_next_checkpoint(const Trainer& trainer) {
  Json identity = identity_;
  for (const Member& count : workers_of(trainer)) {
    identity.object().set(count.key, count.value);
  }
  write_checkpoint(folder_ / next_checkpoint, {trainer.state(), std::move(identity)});
  if (exists(folder_ / run_files::checkpoint)) {
    move_file(folder_ / run_files::checkpoint, folder_ / run_files::previous_checkpoint);
  }
  move_file(folder_ / next_checkpoint, folder_ / run_files::checkpoint);
  saved_position_ = position_of(trainer);
}

void RunFolder::save(const Trainer& trainer) {
  if (saved_position_ != position_of(trainer)) write_next_checkpoint(trainer);
  // Before the first step there are no weights that anyone should take for trained ones.
  if (has_started_ || trainer.batches() > 0) {
    write_arrays(folder_ / run_files::weights, trainer.result());
    if (has_adapters(trainer.loaded())) {
      write_adapter(folder_ / run_files::adapter_config, folder_ / run_files::adapter_weights,
                    trainer.loaded(), trainer.result());
    }
  }
  has_started_ = true;
  const Records records = trainer.records();
  if (records_written_ == records.size()) return;
  write_json_lines(folder_ / run_files::metrics, records);
  records_written_ = records.size();
}

void RunFolder::restore(Trainer& trainer) {
  trainer.restore(read_checkpoint(folder_ / run_files::checkpoint).state);
  records_written_.reset();
}

void RunFolder::append_record(const Object& record) {
  const fs::path file = folder_ / run_files::metrics;
  std::ofstream out(file, std::ios::app);
  if (!(out << to_string(record) << '\n' << std::flush)) {
    throw unwritable_file(file, errno);
  }
  if (records_written_) ++*records_written_;
}

}  // namespace dagweft
