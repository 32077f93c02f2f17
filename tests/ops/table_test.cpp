// Runs the table of op cases, whose format docs/testing.md describes.

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include <dagweft/backend/reference/evaluate.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/specialize.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::test {
namespace {

constexpr double float_tolerance = 2e-5;

const Json& op_table() {
  static const Json table = load_document(paths::checkout() + "/tests/ops/cases.json").root;
  return table;
}

struct OpCase {
  const Json& group;
  const Json& nodes;

  Json model() const {
    Object inputs;
    Json::List names;
    for (const Member& input : group["inputs"].object()) {
      Object declared = {{"shape", input.value}};
      if (input.value.is_object()) declared = input.value.object();
      declared.erase("range");
      declared.erase("whole");
      inputs.set(input.key, declared);
      names.emplace_back(input.key);
    }
    Json::List list = nodes.is_list() ? nodes.list() : Json::List(1, nodes);
    if (list.front()["inputs"].is_null()) list.front().object().set("inputs", names);
    list.back().object().set("name", "y");
    Object model = {{"inputs", inputs}, {"nodes", list}};
    for (const char* key : {"constants", "blocks", "outputs"}) {
      if (!group[key].is_null()) model.set(key, group[key]);
    }
    return model;
  }

  Trial trial(Mode mode) const {
    return {model(), mode, group["batch"].is_null() ? 5 : group["batch"].integer(),
            group["inputs"].object()};
  }
};

/// A fault in one case leaves the others to run.
void for_each_op_case(const std::function<void(const OpCase&)>& check) {
  for (const Json& group : op_table()["groups"].list()) {
    for (const Json& nodes : group["cases"].list()) {
      INFO(to_string(nodes), " on ", to_string(group["inputs"]));
      CHECK_NOTHROW(check({group, nodes}));
    }
  }
}

void for_each_optimizer_trial(const std::function<void(const Trial&)>& check) {
  const Json table = load_document(paths::checkout() + "/tests/ops/trainings.json").root;
  for (const Json& trained : table["trained"].list()) {
    for (const Json& optimizer : trained["optimizers"].list()) {
      INFO(to_string(optimizer), " on ", trained["model"]["name"].text());
      Json model = trained["model"];
      model.object().set("train", Object{{"loss", "loss"}, {"optimizer", optimizer}});
      const Object ids = {{"range", Json::List{0, 4}}};
      check({model, Mode::training, 7, {{"id", ids}, {"ids", ids}}});
    }
  }
}

bool keep_none(const Graph& /*graph*/, const Node& /*node*/) { return false; }
bool keep_all(const Graph& /*graph*/, const Node& /*node*/) { return true; }

/// A trial in double precision, as the function whose gradient its backward pass computes.
class ExactTrial {
 public:
  explicit ExactTrial(const Trial& trial)
      : forward_(reference::primitives_only(
            forward_step(trial.network.graph, trial.network.graph.outputs))) {
    for (const auto& [name, values] : trial.inputs) sources_.emplace(name, values);
    for (const auto& [name, values] : trial.variables) sources_.emplace(name, values);
  }

  std::vector<reference::DoubleTensor> evaluate(const Graph& graph) const {
    return reference::evaluate(graph, sources_, sources_);
  }

  double slope(const std::string& source, const Array& direction) const {
    constexpr double step = 1e-6;
    return (objective(source, direction, step) - objective(source, direction, -step)) / (2 * step);
  }

 private:
  double objective(const std::string& source, const Array& direction, double distance) const {
    reference::DoubleTensors moved = sources_;
    int64_t at = 0;
    for (double& value : moved.at(source).values) value += distance * direction.at(at++);
    const std::vector<reference::DoubleTensor> values = reference::evaluate(forward_, moved, moved);
    double total = 0;
    for (const Output& output : forward_.outputs) {
      const std::vector<double>& result = values[output.value.id].values;
      total = std::inner_product(result.begin(), result.end(),
                                 sources_.at("upstream." + output.name).values.begin(), total);
    }
    return total;
  }

  Graph forward_;
  reference::DoubleTensors sources_;
};

TEST_CASE("ops: the reference's gradients equal finite differences") {
  for_each_op_case([](const OpCase& op_case) {
    if (op_case.group["differences"] == Json(false)) return;
    const Trial trial = op_case.trial(Mode::training);
    const ExactTrial exact(trial);
    const Graph graph = reference::primitives_only(trial.graph(keep_none));
    const std::vector<reference::DoubleTensor> values = exact.evaluate(graph);
    std::mt19937 random(values.size());
    for (const Output& output : graph.outputs) {
      if (!output.name.starts_with("grad.")) continue;
      // One random direction weighs every element of the gradient.
      const Array direction = random_array(graph.type(output.value), -1, 1, random);
      const std::vector<double>& gradient = values[output.value.id].values;
      const double slope =
          std::inner_product(gradient.begin(), gradient.end(), direction.floats().begin(), 0.0);
      INFO(output.name);
      CHECK(slope == doctest::Approx(exact.slope(output.name.substr(5), direction)).epsilon(1e-6));
    }
  });
}

TEST_CASE("ops: the fast backend equals the reference") {
  for_each_op_case([](const OpCase& op_case) {
    for (const Mode mode : {Mode::training, Mode::inference}) {
      const Trial trial = op_case.trial(mode);
      const Arrays expected = trial.run(*make_reference_backend());
      std::vector<BackendOptions> variants = {{.threads = 1},
                                              {.threads = 2, .reuse_buffers = false},
                                              {.threads = 3, .poison_dead_buffers = true}};
      if (op_case.nodes.is_list())
        variants.push_back({.threads = 2, .fuse = false, .reuse_buffers = false});
      for (BackendOptions& options : variants) {
        options.split_small_work = true;
        INFO("training: ", mode == Mode::training, ", threads: ", options.threads,
             ", fused: ", options.fuse);
        const std::string fault =
            mismatch(trial.run(*make_onednn_backend(options)), expected, float_tolerance);
        CHECK(fault == "");
        if (!fault.empty()) return;
      }
    }
  });
}

TEST_CASE("ops: no bit depends on which thread takes which slice") {
  uint64_t seed = 0;
  for_each_op_case([&](const OpCase& op_case) {
    const Trial trial = op_case.trial(Mode::training);
    BackendOptions options{.threads = 2, .tuning = {.slice_percent = 0}, .split_small_work = true};
    const Arrays expected = trial.run(*make_onednn_backend(options));
    options.interleaving_seed = ++seed;
    CHECK(mismatch(trial.run(*make_onednn_backend(options)), expected, 0.0) == "");
  });
}

/// The case's model with every input length that equals `length` named `n`.
Json with_named_length(Json model, int64_t length) {
  for (Member& input : model.object().find("inputs")->value.object()) {
    std::ranges::replace(input.value.object().find("shape")->value.list(), Json(length), Json("n"));
  }
  return model;
}

std::set<int64_t> fixed_lengths_of(const Json& model) {
  std::set<int64_t> lengths;
  for (const Member& input : model["inputs"].object()) {
    for (const Json& length : input.value["shape"].list()) {
      if (length.is_integer()) lengths.insert(length.integer());
    }
  }
  return lengths;
}

/// Forward and backward; nothing if the model refuses those sizes.
std::optional<Graph> differentiated(const Json& model, const DimensionSizes& sizes) {
  Network network = validate({model}, {.mode = Mode::training, .sizes = sizes});
  if (has_errors(network.diagnostics)) return std::nullopt;
  return with_gradients(network.graph, keep_all);
}

TEST_CASE("ops: a specialized graph is the one that validating at its sizes gives") {
  int compared = 0;
  for_each_op_case([&](const OpCase& op_case) {
    for (const int64_t length : fixed_lengths_of(op_case.model())) {
      const Json model = with_named_length(op_case.model(), length);
      const std::optional<Graph> general = differentiated(model, {{"batch", 3}, {"n", length}});
      if (!general) continue;
      for (const DimensionSizes& sizes : {DimensionSizes{{"batch", 2}, {"n", length}},
                                          DimensionSizes{{"batch", 5}, {"n", 2 * length + 1}},
                                          DimensionSizes{{"batch", 1}, {"n", 1}}}) {
        INFO("with ", length, " named, at ", sizes.at("n"));
        const std::optional<Graph> specialized = specialize(*general, sizes);
        if (!specialized) continue;
        const std::optional<Graph> expected = differentiated(model, sizes);
        REQUIRE(expected);
        CHECK(to_string(to_json(*specialized)["nodes"]) == to_string(to_json(*expected)["nodes"]));
        ++compared;
      }
    }
  });
  CHECK(compared > 1500);
}

TEST_CASE("ops: ranks give what one process does, or refuse") {
  std::vector<std::string> refused;
  for_each_op_case([&](const OpCase& op_case) {
    const Trial trial = op_case.trial(Mode::training);
    const Arrays expected = trial.run(*make_onednn_backend({.threads = 1}));
    const std::optional<std::string> fault = trial.mismatch_on_ranks(expected, float_tolerance);
    CHECK(fault.value_or("") == "");
    if (!fault) refused.push_back(to_string(op_case.nodes));
  });
  std::vector<std::string> expected;
  for (const Json& nodes : op_table()["refused_on_ranks"].list())
    expected.push_back(to_string(nodes));
  CHECK(to_string(Json(refused)) == to_string(Json(expected)));
}

TEST_CASE("ops: optimizers take the same steps on both backends") {
  for_each_optimizer_trial([](const Trial& trial) {
    const Arrays expected = trial.train(*make_reference_backend(), 4);
    for (const int threads : {1, 2, 3}) {
      INFO("threads: ", threads);
      CHECK(mismatch(trial.train(
                         *make_onednn_backend({.threads = threads, .split_small_work = true}), 4),
                     expected, float_tolerance) == "");
    }
  });
}

TEST_CASE("ops: every op has a case") {
  std::set<const OpDef*> seen;
  for_each_op_case([&](const OpCase& op_case) {
    const Trial trial = op_case.trial(Mode::training);
    for (const LayerInstance& part : trial.network.parts) seen.insert(part.origin->def);
    const Graph whole = trial.graph(keep_all);
    for (const Node& node : whole.nodes()) seen.insert(node.op);
    // A compound op may arise only within another's decomposition.
    const auto note = [&](const Graph&, const Node& node) {
      seen.insert(node.op);
      return false;
    };
    decompose(note).run(trial.network.graph);
  });
  for_each_optimizer_trial([&](const Trial& trial) {
    const Network& network = trial.network;
    const Graph step = training_step(network.graph, *network.loss, {}, network.train, keep_all);
    for (const Node& node : step.nodes()) seen.insert(node.op);
  });
  // These arise when the cases run on ranks.
  for (const OpId id : {OpId::all_reduce, OpId::await}) seen.insert(&graph_op(id));
  // No model file can register a kernel, so tests/api/custom_op_test.cpp has this one.
  seen.insert(&graph_op(OpId::custom_call));
  for (const OpDef& op : all_ops()) {
    CHECK_MESSAGE(seen.contains(&op), std::string(op.name), " needs a row in tests/ops/cases.json");
  }
}

}  // namespace
}  // namespace dagweft::test
