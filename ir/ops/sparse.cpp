#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

// A sparse gradient is a list of rows of a table, each named once, and a matrix with their values.
// Shapes are static, so the list has a slot for as many rows as there could be. An empty slot
// holds -1, and its values are 0.

namespace dagweft {
namespace {

Types infer_coalesce(const Call& call) {
  require_dtype(call.input(), DType::int32, "its indices");
  const TensorType slots{{smaller(call.shape().at(0), attr::Coalesce(call.node).slots())},
                         DType::int32};
  return {slots, slots, call.input()};
}

/// As wide as the first input, with a row for each slot of the second.
Types infer_row_of_each_slot(const Call& call) {
  return {{{call.shape(1).at(0), call.shape().at(1)}}};
}

double elements_in_slots(const Call& call) {
  return static_cast<double>(infer_row_of_each_slot(call)[0].elements());
}

}  // namespace

OpDefs sparse_ops() {
  return {
      {.name = "coalesce",
       .doc = "Gives each row that the indices name a slot, in any order. `first` is the first "
              "place of a slot's row among the indices, and `next` the next place of the same row. "
              "Both are -1 if there is none.",
       .inputs = {"indices"},
       .outputs = {"rows", "first", "next"},
       .attributes =
           {Field::integer("count", "The table's rows. Other indices are skipped.").required(),
            Field::integer("slots", "No more rows than this can differ.").required()},
       .traits = {.internal = true},
       .infer = infer_coalesce},
      {.name = "sum_rows",
       .doc = "For each slot of a `coalesce`, the sum of the rows of `values` at its places. "
              "Places past the end of `values` add nothing.",
       .inputs = {"values", "first", "next"},
       .traits = {.internal = true},
       .infer = infer_row_of_each_slot},
      {.name = "take_rows",
       .doc = "The table's row for each slot of a `coalesce`.",
       .inputs = {"table", "rows"},
       .traits = {.view = true, .internal = true},
       .infer = infer_row_of_each_slot},
      {.name = "put_rows",
       .doc = "The table with the row of each slot replaced by `values`, or else by zeros.",
       .inputs = {"table", "rows", "values?"},
       .traits = {.internal = true},
       .infer = same_as_input,
       .flops = elements_in_slots},
  };
}

}  // namespace dagweft
