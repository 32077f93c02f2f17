#include <dagweft/backend/onednn/primitives/reorder.hpp>

#include <cstring>

#include <dagweft/backend/onednn/primitives/descriptors.hpp>

namespace dagweft::onednn {
namespace {

template <int64_t Width>
void copy_axes(std::span<const int64_t> sizes, const std::byte* source, const int64_t* from,
               std::byte* target, const int64_t* to) {
  for (int64_t index = 0; index < sizes[0]; ++index) {
    if (sizes.size() == 1) {
      std::memcpy(target, source, Width);
    } else {
      copy_axes<Width>(sizes.subspan(1), source, from + 1, target, to + 1);
    }
    source += *from * Width;
    target += *to * Width;
  }
}

}  // namespace

Primitive make_reorder(const dnnl::memory::desc& from, const dnnl::memory::desc& to, int threads) {
  return make_primitive(
      dnnl::reorder::primitive_desc(cpu_engine(), from, cpu_engine(), to, make_attributes()),
      {DNNL_ARG_FROM, DNNL_ARG_TO}, threads);
}

Primitive make_reorder(const Sizes& sizes, DType dtype, const Sizes& from, const Sizes& to,
                       int threads) {
  return make_reorder({sizes, type_of(dtype), from}, {sizes, type_of(dtype), to}, threads);
}

void copy_strided(const Sizes& sizes, DType dtype, const std::byte* source, const Sizes& from,
                  std::byte* target, const Sizes& to) {
  if (from == to) {
    std::memcpy(target, source, product(sizes) * size_of(dtype));
  } else if (dtype == DType::boolean) {
    copy_axes<size_of(DType::boolean)>(sizes, source, from.data(), target, to.data());
  } else {
    copy_axes<float_bytes>(sizes, source, from.data(), target, to.data());
  }
}

}  // namespace dagweft::onednn
