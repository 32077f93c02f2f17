#include <numeric>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

OpDef source(std::string_view name, std::string_view doc, Fields attributes) {
  attributes.push_back(shape_attribute());
  attributes.push_back(Field::text("dtype", "Of the result.").defaults_to("float32"));
  return {.name = name,
          .doc = doc,
          .inputs = {},
          .attributes = std::move(attributes),
          .traits = {.internal = true},
          .infer = stated_shape};
}

Exprs decompose_positions(const Exprs& inputs, const Object& /*attributes*/) {
  const Expr like = inputs[0];
  const Dim length = product(like.shape());
  Array values({like.constraints().assume_size(length)}, DType::int32);
  std::iota(values.ints().begin(), values.ints().end(), 0);
  return {reshape(constant(*like.graph, std::move(values)), {length})};
}

}  // namespace

OpDefs source_ops() {
  return {
      source("input", "A tensor fed from outside.", {Field::text("name", "").required()}),
      source(
          "variable", "A tensor that lasts from one run to the next.",
          {Field::text("name", "Its path, such as `stem.weight`.").required(),
           Field::text("role", "").one_of({"parameter", "buffer", "optimizer"}).required(),
           Field::boolean("trainable", "").defaults_to(false),
           Field::any("init", "Its initializer. Without one, only a weights file can fill it.")}),
      source("full", "One value everywhere.",
             {Field::number("value", "").required(),
              Field::shape("ratio", "Two lengths, if `value` is their ratio times `factor`."),
              Field::number("factor", "")})
          .cheap(),
      {.name = "constant",
       .doc = "Fixed values.",
       .inputs = {},
       .traits = {.internal = true},
       .infer = [](const Call& call) -> Types {
         return {{fixed_shape(call.node.data->shape()), call.node.data->dtype()}};
       }},
      {.name = "positions",
       .doc = "0, 1, 2 and so on, as many as its input has elements.",
       .traits = {.internal = true, .no_gradient = true},
       .infer = [](const Call& call) -> Types { return {{{product(call.shape())}, DType::int32}}; },
       .decompose = decompose_positions},
      {.name = "random_uniform",
       .doc = "Numbers in [0, 1), each a function of the key, the step and its row-major place.",
       .inputs = {"step"},
       .attributes = {shape_attribute(), Field::integer("key", "").required(),
                      Field::integer("first", "The place of the first element.").defaults_to(0)},
       .traits = {.random = true, .internal = true, .no_gradient = true, .any_batch_axis = true},
       .infer = [](const Call& call) -> Types {
         return {{attr::RandomUniform(call.node).shape()}};
       }},
      {.name = "row_draws",
       .doc = "A matrix of numbers in [0, 1), each a function of the key, its row's key and its "
              "column.",
       .inputs = {"row_keys"},
       .attributes = {shape_attribute(), Field::integer("key", "").required()},
       .traits = {.random = true, .internal = true, .no_gradient = true},
       .infer = [](const Call& call) -> Types {
         return {{shape_from_json(call.node.attributes["shape"])}};
       }},
  };
}

}  // namespace dagweft
