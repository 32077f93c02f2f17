#include <dagweft/api/jobs/watch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/draw/drawing_file.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {
namespace {

/// Polling works on every file system, and whether an editor rewrites a file or replaces it.
constexpr std::chrono::milliseconds watch_interval(100);

class ModelWatcher {
 public:
  ModelWatcher(const ModelSource& source, const DrawRequest& request, const JobOptions& job)
      : source_(source), request_(request), job_(job), ending_(drawing_ending(request.file)) {
    std::error_code absent;
    model_file_ = is_directory(source.path, absent) ? source.path / run_files::model : source.path;
    if (!exists(model_file_, absent)) open_model(source.path);  // It throws, and says why.
    if (ending_ == ".html") news_file_ = request.file.string() + ".js";
    require_safe_outputs({.facts = {.sources = {absolute(model_file_)}}});
  }
  ModelWatcher(const ModelWatcher&) = delete;
  ModelWatcher& operator=(const ModelWatcher&) = delete;
  ~ModelWatcher() {
    if (std::error_code ignored; revision_ > 0) remove(news_file_, ignored);
  }

  void follow() {
    const auto is_as_seen = [](const auto& seen) { return stamp_of(seen.first) == seen.second; };
    if (!seen_.empty() && std::ranges::all_of(seen_, is_as_seen)) return;
    const Network network = read();
    job_.listener.warn(network.diagnostics);
    Diagnostics faults = network.diagnostics;
    std::erase_if(faults, [](const Diagnostic& one) { return one.severity != Severity::error; });
    if (faults.empty() || !has_sound_drawing_) draw(network, faults);
    if (!news_file_.empty())
      write_file(news_file_, page_news(revision_, faults.empty() ? "" : render(faults)));
  }

 private:
  using Stamp = std::pair<std::filesystem::file_time_type, uintmax_t>;

  static Stamp stamp_of(const std::filesystem::path& file) {
    std::error_code absent;
    return {last_write_time(file, absent), file_size(file, absent)};
  }

  void require_safe_outputs(const StoredModel& model) const {
    require_safe_output(request_.file, ending_, model);
    if (!news_file_.empty()) require_safe_output(news_file_, ".js", model);
  }

  /// A file that cannot be read gives a network of nothing but that fault.
  Network read() {
    seen_ = {{model_file_, stamp_of(model_file_)}};
    try {
      model_ = open_requested(source_);
    } catch (const Error& error) {
      return {.diagnostics = error.diagnostics()};
    } catch (const UsageError& error) {
      return {.diagnostics = Error(Code::drawing, error.what()).diagnostics()};
    }
    require_safe_outputs(model_);
    model_.document.load_blocks = [this](const std::filesystem::path& file) {
      seen_.emplace(file, stamp_of(file));
      return load_document(file).root;
    };
    return validate(model_.document, build_options(model_.facts.fitted, Mode::inference));
  }

  /// Adds to the faults if it cannot be drawn.
  void draw(const Network& network, Diagnostics& faults) {
    // A time, so that it also grows from one watch to the next.
    const int64_t now =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    std::string drawing;
    try {
      drawing = drawing_of(model_, network, request_, job_, now);
    } catch (const Error& error) {
      // With nothing to look at, there is no point in going on.
      if (revision_ == 0) throw;
      job_.listener.warn(faults = error.diagnostics());
      return;
    }
    write_file(request_.file, drawing);
    revision_ = now;
    has_sound_drawing_ = faults.empty();
    job_.listener.note(fmt::format("drew `{}`; watching for changes", request_.file.string()));
  }

  const ModelSource& source_;
  const DrawRequest& request_;
  const JobOptions& job_;
  std::string ending_;
  std::filesystem::path model_file_;
  std::filesystem::path news_file_;  ///< Empty unless the drawing is a page.
  StoredModel model_;
  /// The files that were read, each as it was just before, so that no later change is missed.
  std::map<std::filesystem::path, Stamp> seen_;
  int64_t revision_ = 0;
  bool has_sound_drawing_ = false;
};

}  // namespace

void watch_model(const ModelSource& source, const DrawRequest& request, const JobOptions& job,
                 const std::function<bool()>& should_stop) {
  ModelWatcher watcher(source, request, job);
  for (; !should_stop(); std::this_thread::sleep_for(watch_interval)) watcher.follow();
}

}  // namespace dagweft
