#include <dagweft/backend/onednn/kernels/isa.hpp>

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include <mutex>

#include <dagweft/backend/backend.hpp>

namespace dagweft::onednn {

namespace {

bool has(dnnl_cpu_isa_t isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; }

}  // namespace

bool has_avx2() { return has(dnnl_cpu_isa_avx2); }
bool has_avx512() { return has(dnnl_cpu_isa_avx512_core); }
bool has_amx() { return has(dnnl_cpu_isa_avx512_core_amx); }

void match_onednn_isa() {
#if HWY_ARCH_X86
  static std::once_flag once;
  std::call_once(once, [] {
    if (has_avx512()) return;
    hwy::DisableTargets(has_avx2() ? HWY_AVX3 : HWY_AVX3 | HWY_AVX2);
  });
#endif
}

}  // namespace dagweft::onednn

bool dagweft::has_native_bf16() { return onednn::has(dnnl_cpu_isa_avx512_core_bf16); }
