#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {

OpDefs collective_ops() {
  return {
      {.name = "all_reduce",
       .doc = "Starts combining a tensor with its like on every other rank. `moments` merges "
              "[2, n]: means, then variances. Only `await` may read the result.",
       .attributes = {Field::text("reduction", "").one_of({"sum", "max", "moments"}).required(),
                      Field::number("share", "Of the batch's rows. At 0, this rank adds nothing.")
                          .required()},
       .traits = {.internal = true},
       .infer = float_like_input},
      {.name = "await",
       .doc = "The result of an `all_reduce`. What stands between the two overlaps with it.",
       .traits = {.internal = true},
       .infer = float_like_input},
      {.name = "all_gather",
       .doc = "The whole batch's tensor in another shape. Ranks each get all of it.",
       .attributes = {shape_attribute()},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = stated_shape,
       .decompose = [](const Exprs& inputs, const Object& attributes) -> Exprs {
         return {reshape(inputs[0], attr::AllGather(attributes).shape())};
       }},
  };
}

}  // namespace dagweft
