#include <dagweft/ir/passes/pipeline.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include <dagweft/ir/graph_text.hpp>
#include <dagweft/ir/passes/verify.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// The names in an environment variable, with commas between them.
std::vector<std::string> listed_passes(const char* variable) {
  std::vector<std::string> names;
  std::istringstream list(environment_value(variable));
  for (std::string name; std::getline(list >> std::ws, name, ',');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

/// Refuses a misspelt name too, which would otherwise leave its pass running unnoticed.
std::vector<std::string> disabled_passes() {
  constexpr const char* variable = "DAGWEFT_DISABLE_PASSES";
  static const std::vector<std::string_view> optimizations = {
      "cse",       "fold_into_weights",   "hoist_input_summaries", "pool_before_relu",
      "recompute", "sum_before_unpooling"};
  std::vector<std::string> names = listed_passes(variable);
  for (const std::string& name : names) {
    if (std::ranges::count(optimizations, name) > 0) continue;
    throw Error(Code::usage,
                fmt::format("{} lists `{}`, which is not a pass that a model can run without",
                            variable, name),
                {}, "only optimizations can be switched off: " + quoted_list(optimizations, "and"));
  }
  return names;
}

/// Writes the graphs of one run of a pipeline, in files whose names sort in the order of events.
class GraphDump {
 public:
  explicit GraphDump(std::string_view pipeline) {
    if (folder_.empty()) return;
    static std::atomic<int> runs = 0;
    prefix_ = fmt::format("{:04}-{}", runs++, pipeline);
    std::error_code fault;
    std::filesystem::create_directories(folder_, fault);
    if (fault) throw unwritable_file(folder_, fault.value());
  }

  void write(std::string_view pass, const Graph& graph) {
    const int place = passes_seen_++;
    if (folder_.empty() || !is_wanted(pass)) return;
    write_file(folder_ / fmt::format("{}.{:02}-{}.txt", prefix_, place, pass), to_text(graph));
  }

 private:
  bool is_wanted(std::string_view pass) const {
    return wanted_.empty() || std::ranges::count(wanted_, pass) > 0;
  }

  std::filesystem::path folder_ = environment_value("DAGWEFT_DUMP");
  std::vector<std::string> wanted_ = listed_passes("DAGWEFT_DUMP_AFTER");
  std::string prefix_;
  int passes_seen_ = 0;
};

Graph run_verified(std::string_view pipeline, const Pass& pass, Graph graph) {
  std::string fault;
  try {
    graph = pass.run(std::move(graph));
    fault = find_graph_fault(graph);
  } catch (const std::logic_error& error) {
    fault = error.what();
  }
  if (fault.empty()) return graph;
  throw std::logic_error(
      fmt::format("the pass `{}` of `{}` failed: {}", pass.name, pipeline, fault));
}

}  // namespace

Graph run_pipeline(std::string_view name, Graph graph, const Passes& passes) {
  const std::vector<std::string> disabled = disabled_passes();
  GraphDump dump(name);
  dump.write("start", graph);
  for (const Pass& pass : passes) {
    if (std::ranges::count(disabled, pass.name) > 0) continue;
    graph = run_verified(name, pass, std::move(graph));
    dump.write(pass.name, graph);
  }
  return graph;
}

}  // namespace dagweft
