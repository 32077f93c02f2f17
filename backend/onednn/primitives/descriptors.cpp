#include <dagweft/backend/onednn/primitives/descriptors.hpp>

#include <new>

#include <dagweft/backend/onednn/kernels/relu.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft::onednn {
namespace {

/// One thread's arguments, built once: the C++ `execute` would build them at each call.
struct Caller {
  dnnl::stream stream{cpu_engine()};
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> arguments;

  void declare(int argument, const dnnl::memory::desc& descriptor) {
    memories.emplace_back(descriptor, cpu_engine(), nullptr);
    arguments.push_back({argument, memories.back().get()});
  }
};

/// oneDNN crashes if an allocation fails while it describes a primitive or generates its code. So
/// before either, check that `ulimit` leaves enough memory.
void require_room_for_onednn() {
  if (!can_map(16 << 20)) throw std::bad_alloc();
}

}  // namespace

Primitive make_primitive(const dnnl::primitive_desc_base& descriptor,
                         const std::vector<int>& arguments, int threads) {
  require_room_for_onednn();
  const int64_t scratch_bytes = size_in_bytes(descriptor.scratchpad_desc());
  std::vector<Caller> callers(threads);
  for (Caller& caller : callers) {
    for (const int argument : arguments)
      caller.declare(argument, descriptor.query_md(dnnl::query::exec_arg_md, argument));
    if (scratch_bytes > 0) caller.declare(DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc());
  }
  const auto run = [callers, primitive = dnnl::primitive(descriptor.get()),
                    operands = arguments.size()](int thread, void* scratch,
                                                 void* const* addresses) {
    const Caller& caller = callers[thread];
    for (size_t index = 0; index < caller.arguments.size(); ++index) {
      dnnl_memory_set_data_handle(caller.arguments[index].memory,
                                  index < operands ? addresses[index] : scratch);
    }
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), caller.stream.get(),
                               static_cast<int>(caller.arguments.size()), caller.arguments.data()),
        "could not execute a primitive");
  };
  return {run, scratch_bytes, descriptor.impl_info_str()};
}

Primitive with_final_relu(Primitive primitive, const std::vector<PostOp>& post_ops,
                          const ResultRows& result) {
  if (post_ops.empty() || post_ops.back() != PostOp::relu) return primitive;
  primitive.run = [result, run = std::move(primitive.run)](int thread, void* scratch,
                                                           void* const* addresses) {
    run(thread, scratch, addresses);
    relu_in_place(static_cast<float*>(addresses[result.argument]), result.rows, result.length,
                  result.stride);
  };
  return primitive;
}

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::memory::data_type type_of(DType dtype) {
  using Type = dnnl::memory::data_type;
  if (dtype == DType::boolean) return Type::u8;
  if (dtype == DType::int32) return Type::s32;
  return dtype == DType::bfloat16 ? Type::bf16 : Type::f32;
}

dnnl::memory::desc strided_floats(const Sizes& sizes, const Sizes& strides, Precision precision) {
  return {sizes, type_of(precision), strides};
}

dnnl::primitive_attr make_attributes(const std::vector<PostOp>& post_ops,
                                     const dnnl::memory::desc& result) {
  require_room_for_onednn();
  dnnl::post_ops chain;
  for (const PostOp op : post_ops) {
    if (op == PostOp::add) chain.append_binary(dnnl::algorithm::binary_add, result);
    if (op == PostOp::tanh) chain.append_eltwise(dnnl::algorithm::eltwise_tanh, 0, 0);
    if (op == PostOp::sigmoid) chain.append_eltwise(dnnl::algorithm::eltwise_logistic, 0, 0);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(chain);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  // Otherwise ONEDNN_DEFAULT_FPMATH_MODE could lower the precision behind the user's back.
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

void add_post_op_arguments(std::vector<int>& arguments, const std::vector<PostOp>& post_ops) {
  for (int index = 0; index < std::ssize(post_ops); ++index) {
    if (post_ops[index] != PostOp::add) continue;
    arguments.push_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | DNNL_ARG_SRC_1);
  }
}

}  // namespace dagweft::onednn
