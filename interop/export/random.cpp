// Draws that stay random in inference. The runtime makes them with a generator of its own.

#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValues export_draws(const Use& use) {
  const bool is_normal = use.op == OpId::randn || use.op == OpId::randn_like;
  const std::string op = is_normal ? "RandomNormal" : "RandomUniform";
  const Shape& shape = use.result().shape;
  if (std::ranges::all_of(shape, &Dim::fixed))
    return use.builder().call(op, {}, {{"shape", sizes_of(shape)}}, 1);
  if (!use.inputs.empty()) return {call(op + "Like", {use.input_as(0, DType::float32)})};
  const OnnxValue zeros = call("Expand", {use.number(0), use.written_lengths(use["size"].list())});
  return {call(op + "Like", {zeros})};
}

}  // namespace

void add_random_rules(Rules& rules) {
  for (const OpId layer : {OpId::rand, OpId::randn, OpId::rand_like, OpId::randn_like})
    rules.layers[layer] = export_draws;
}

}  // namespace dagweft::interop::exporter
