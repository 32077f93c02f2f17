// `init` and `fit`.

#include <atomic>
#include <chrono>

#include <dagweft/api/jobs/init.hpp>

#include "binding.hpp"

namespace dagweft::python {
namespace {

using namespace nb::literals;

/// Calls into Python from a fit. An exception there, such as Ctrl-C's, stops the fit at its next
/// batch, so that the model and its run are left whole, and is raised afterwards.
class PythonCallbacks {
 public:
  PythonCallbacks(nb::handle on_epoch, nb::handle should_stop)
      : on_epoch_(on_epoch), should_stop_(should_stop) {}

  void add_to(FitOptions& options) {
    options.on_epoch = [this](const Object& record) {
      in_python([&] { on_epoch_(to_python(Json(record))); });
      ask_to_stop();
    };
    options.on_message = [this](const std::string& line) {
      in_python([&] { tell("note", to_python(std::string_view(line))); });
    };
    options.on_warning = [this](const Diagnostics& warnings) {
      in_python([&] { tell("warn", to_python(warnings)); });
    };
    options.should_stop = [this] {
      if (Clock::now() >= next_question_) ask_to_stop();
      return stops_.load();
    };
  }

  void raise_any() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// Taking the GIL from a busy thread takes 5 ms, so it is not done for each batch.
  static constexpr std::chrono::milliseconds between_questions{100};

  void ask_to_stop() {
    in_python([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!should_stop_.is_none() && nb::bool_(should_stop_())) stops_ = true;
    });
    next_question_ = Clock::now() + between_questions;
  }

  void in_python(const std::function<void()>& call) {
    const nb::gil_scoped_acquire gil;
    try {
      if (!raised_) call();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
      stops_ = true;
    }
  }

  nb::handle on_epoch_;
  nb::handle should_stop_;
  std::exception_ptr raised_;
  std::atomic<bool> stops_ = false;
  Clock::time_point next_question_;
};

nb::object fit_model(Model& model, const Data* data, const Data* validation,
                     const std::filesystem::path& run, bool resume, bool overwrite, bool tune,
                     nb::handle on_epoch, nb::handle should_stop) {
  FitOptions options{.run = run,
                     .resume = resume,
                     .overwrite = overwrite ? Overwrite::yes : Overwrite::no,
                     .tune = tune};
  if (validation) options.validation_data = validation->ref();
  PythonCallbacks callbacks(on_epoch, should_stop);
  callbacks.add_to(options);
  const std::vector<Object> records = without_gil(
      [&] { return data ? model.fit(data->ref(), options) : model.fit(Arrays(), options); });
  callbacks.raise_any();
  return to_python(Json(records));
}

LearningTask task_named(const std::string& task) {
  if (task.empty()) return LearningTask::unknown;
  if (task == "classification") return LearningTask::classification;
  if (task == "regression") return LearningTask::regression;
  throw Error(Code::usage, "there is no task `" + task + "`", {},
              "the tasks are `classification` and `regression`");
}

using Names = std::vector<std::string>;

/// The model, and what it makes of each column.
nb::tuple init_on(const Data& data, const std::string& target, const Names& excluded,
                  const Names& categorical, const std::string& task, const std::string& group,
                  const std::string& time, int64_t horizon, const nb::dict& settings,
                  const std::filesystem::path& from) {
  InitRequest request{.target = target,
                      .excluded = excluded,
                      .categorical = categorical,
                      .task = task_named(task),
                      .group = group,
                      .time = time,
                      .horizon = horizon,
                      .from = from,
                      .table = std::get_if<MemoryTable>(&data.content)};
  if (!request.table) request.data = std::get<std::filesystem::path>(data.content);
  const Json overrides = json_from(settings);
  for (const Member& setting : overrides.object())
    request.overrides.push_back(setting.key + "=" + to_string(setting.value));
  Notes notes;
  Diagnostics warnings;
  const Listener listener{notes.collector(), [&](const Diagnostics& more) {
                            warnings.insert(warnings.end(), more.begin(), more.end());
                          }};
  const InitResult result = notes.around([&] { return draft_model(request, listener); });
  listener.warn(result.warnings);
  tell("warn", to_python(warnings));
  Json::List verdicts;
  for (const auto& [column, role, reason] : result.verdicts)
    verdicts.emplace_back(Json::List{column, role, reason});
  return nb::make_tuple(Model(result.model), to_python(Json(verdicts)));
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def("fit", fit_model, "model"_a, "data"_a.none(), "validation"_a.none(), "run"_a,
             "resume"_a, "overwrite"_a, "tune"_a, "on_epoch"_a, "should_stop"_a.none());
  module.def("init", init_on);
}

}  // namespace dagweft::python
