// The functions of <dagweft/dagweft.h>. No exception leaves them.

#include <fmt/format.h>

#include <system_error>

#include <dagweft/dagweft.h>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/runtime/c/c_arguments.hpp>
#include <dagweft/runtime/c/c_values.hpp>
#include <dagweft/runtime/stored/load.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

struct CError : dagweft_error {
  CError(std::string_view kind, std::string text) : code_text(kind), message_text(std::move(text)) {
    code = code_text.c_str();
    message = message_text.c_str();
  }

  std::string code_text;
  std::string message_text;
};

/// It is never freed, since there may be no memory to make one.
constinit dagweft_error no_memory = {"resources", "out of memory"};

/// For the exception that is being handled.
dagweft_error* current_error() try { throw; } catch (const Error& error) {
  const Diagnostics& faults = error.diagnostics();
  const auto first = std::ranges::find(faults, Severity::error, &Diagnostic::severity);
  const bool has_code = first != faults.end() && first->code != Code::none;
  return new CError(to_string(has_code ? first->code : Code::execution), to_one_message(faults));
} catch (const std::bad_alloc&) {
  return &no_memory;
} catch (const std::system_error& error) {
  return new CError(to_string(Code::file), error.what());
} catch (const std::exception& error) {
  return new CError("internal", error.what());
}

/// Stores what `make` returns in `place`, or else null.
template <class T, class Make>
dagweft_error* made_by(T** place, std::string_view place_name, const Make& make) noexcept try {
  try {
    require_given(static_cast<const void*>(place), place_name);
    *place = nullptr;
    *place = make();
    return nullptr;
  } catch (const std::exception&) {
    return current_error();
  }
} catch (const std::bad_alloc&) {
  return &no_memory;
}

dagweft_options checked(const dagweft_options& options) {
  if (options.threads < 0)
    throw Error(Code::usage, fmt::format("the count of threads cannot be {}", options.threads));
  if (options.interval >= 0 && options.interval < 1) return options;
  throw Error(Code::usage, fmt::format("`interval` is {}, but must be a share below 1, such as 0.8",
                                       options.interval));
}

LoadedModel load_run(const char* run, int threads) {
  const StoredModel stored = open_model(run);
  return load_model(stored, stored.weights(), {.threads = threads});
}

/// Compiles a program for a whole batch, which lays the weights out as `dagweft predict` has them,
/// whatever request comes first. Their file is then no longer needed.
PredictingGraph read_weights(LoadedModel& loaded, const PredictOptions& options) {
  const bool forecasts = is_forecaster(loaded.network());
  PredictingGraph predicting =
      Predictor(loaded, forecasts ? PredictOptions() : options).graph_of(loaded.network());
  loaded.compile(forward_step(predicting.graph, predicting.graph.outputs));
  loaded.close_source();
  return predicting;
}

}  // namespace
}  // namespace dagweft

using namespace dagweft;

struct dagweft_model {  // NOLINT(readability-identifier-naming): the C API's name.
  dagweft_model(const char* run, const dagweft_options& given)
      : options{given.interval > 0 ? std::optional(given.interval) : std::nullopt},
        has_table(given.without_table == 0),
        loaded(load_run(run, given.threads)),
        server(loaded, given.threads),
        signature(loaded, server.reader(), read_weights(loaded, options)) {
    if (has_table || !is_forecaster(loaded.network())) return;
    throw Error(Code::usage, "only a table can name the series and the times of forecasts");
  }

  template <class Data>
  dagweft_result* predict(const Data& data) const {
    std::vector<std::string> notes;
    const Notify note = [&](const std::string& text) { notes.push_back(text); };
    const Server::Lease responder = server.borrow(options);
    const Dataset samples = responder->reader(note).read(data);
    ColumnWriter table;
    if (has_table) responder->begin_table(table, note);
    Arrays arrays = has_table ? responder->add_and_return(samples, note)
                              : responder->predictor().predict_arrays(samples, {}, note);
    return new CResult(table.take(), std::move(arrays), std::move(notes), signature);
  }

  PredictOptions options;
  bool has_table;
  LoadedModel loaded;
  mutable Server server;
  CSignature signature;
};

const char* dagweft_version() { return version().data(); }

dagweft_error* dagweft_load(const char* run, const dagweft_options* options,
                            dagweft_model** model) {
  return made_by(model, "`model`", [&] {
    require_given(run, "`run`");
    return new dagweft_model(run, options ? checked(*options) : dagweft_options{});
  });
}

const dagweft_signature* dagweft_describe(const dagweft_model* model) {
  return model ? &model->signature : nullptr;
}

dagweft_error* dagweft_predict_arrays(const dagweft_model* model, const dagweft_array* arrays,
                                      size_t array_count, dagweft_result** result) {
  return made_by(result, "`result`", [&] {
    require_given(model, "`model`");
    return model->predict(views_of(arrays, array_count));
  });
}

dagweft_error* dagweft_predict_rows(const dagweft_model* model, const char* const* column_names,
                                    size_t column_count, const char* const* cells, size_t row_count,
                                    dagweft_result** result) {
  return made_by(result, "`result`", [&] {
    require_given(model, "`model`");
    return model->predict(table_of(column_names, column_count, cells, row_count));
  });
}

void dagweft_free_model(dagweft_model* model) { delete model; }

void dagweft_free_result(dagweft_result* result) { delete static_cast<CResult*>(result); }

void dagweft_free_error(dagweft_error* error) {
  if (error != &no_memory) delete static_cast<CError*>(error);
}
