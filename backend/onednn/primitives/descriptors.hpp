#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/primitives/primitive.hpp>
#include <dagweft/ir/types.hpp>

// Helpers for the files that describe oneDNN primitives. Only those include oneDNN's large header.

namespace dagweft::onednn {

const dnnl::engine& cpu_engine();

dnnl::memory::data_type type_of(DType dtype);
inline dnnl::memory::data_type type_of(Precision precision) { return type_of(dtype_of(precision)); }
dnnl::memory::desc strided_floats(const Sizes& sizes, const Sizes& strides,
                                  Precision precision = Precision::f32);

inline int64_t size_in_bytes(const dnnl::memory::desc& layout) {
  return static_cast<int64_t>(layout.get_size());
}

/// Strict f32 with our own scratch memory, and these post-ops on a result described by `result`.
/// A relu is left to `with_final_relu`.
dnnl::primitive_attr make_attributes(const std::vector<PostOp>& post_ops = {},
                                     const dnnl::memory::desc& result = {});

/// Appends the argument numbers of the post-ops' operands.
void add_post_op_arguments(std::vector<int>& arguments, const std::vector<PostOp>& post_ops);

/// `arguments` are the DNNL_ARG_ numbers, in the order in which calls give their addresses.
Primitive make_primitive(const dnnl::primitive_desc_base& descriptor,
                         const std::vector<int>& arguments, int threads);

/// Where a primitive writes: runs of `length` floats that start `stride` apart.
struct ResultRows {
  size_t argument;
  int64_t rows;
  int64_t length;
  int64_t stride;
};

/// If the post-ops end with a relu, adds it as a pass over the result while that is in cache.
/// oneDNN's own relu turns NaN into 0, which would hide a broken result, and its leaky relu turns
/// -inf into NaN.
Primitive with_final_relu(Primitive primitive, const std::vector<PostOp>& post_ops,
                          const ResultRows& result);

Primitive make_reorder(const dnnl::memory::desc& from, const dnnl::memory::desc& to, int threads);

}  // namespace dagweft::onednn
