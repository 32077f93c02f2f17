#include <dagweft/train/single_pass.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/metrics/meter.hpp>

namespace dagweft {

Arrays run_converted(Program& program, Arrays& feed, const StepScalars& scalars) try {
  scalars.add_to(feed, program);
  for (const Port& port : program.inputs()) {
    const auto given = feed.find(port.name);
    if (given == feed.end()) continue;
    const std::string what = fmt::format("input `{}`", port.name);
    given->second = converted(std::move(given->second), port.type.dtype, what);
  }
  return program.run(feed);
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

DimensionSizes sizes_from_feed(const Document& document, const Arrays& feed) {
  const Network network = validate(document);
  DimensionSizes sizes;
  for (const Node* input : network.graph.nodes_of(OpId::input)) {
    const auto given = feed.find(input->name());
    if (given == feed.end()) continue;
    const Shape& declared = network.graph.type(input->outputs[0]).shape;
    const Sizes& actual = given->second.shape();
    const auto refusal = [&](const std::string& reason) {
      return Error(Code::data_mismatch,
                   fmt::format("input `{}` must be {}, but is {}{}", given->first,
                               to_string(declared), to_string(actual), reason),
                   input->provenance.origin->span);
    };
    if (declared.size() != actual.size()) throw refusal("");
    for (size_t axis = 0; axis < actual.size(); ++axis) {
      const Dim& dim = declared[axis];
      if (actual[axis] == 0 || (dim.fixed() && dim.size != actual[axis])) throw refusal("");
      if (dim.fixed()) continue;
      const int64_t known = sizes.emplace(dim.name(), actual[axis]).first->second;
      if (known != actual[axis]) throw refusal(fmt::format(", and `{}` is {}", dim.name(), known));
    }
  }
  return sizes;
}

Arrays run_once(LoadedModel& loaded, Arrays feed, bool gradients, const Notify& on_debug) {
  BuildOptions options =
      build_options(loaded.fitted(), gradients ? Mode::training : Mode::inference);
  for (const auto& [name, size] : sizes_from_feed(loaded.document(), feed))
    options.sizes[name] = size;
  // No data will come to name the classes, so a loss that weighs them by name must fail now.
  if (gradients) {
    for (const auto& [name, array] : feed) options.classes.try_emplace(name);
  }
  const Network network = build_network(loaded.document(), options);
  const Graph& forward = network.graph;
  const auto program = loaded.compile(
      gradients ? gradient_step(forward, loss_of(network), forward.outputs, loaded.keeps())
                : forward_step(forward, forward.outputs));
  Arrays results = run_converted(*program, feed);
  if (on_debug && has_debugged_nodes(network)) {
    const auto probe = loaded.compile(debugging_graph(loaded, network, gradients));
    run_converted(*probe, feed);
    std::ranges::for_each(debug_lines(*probe), on_debug);
  }
  return results;
}

}  // namespace dagweft
