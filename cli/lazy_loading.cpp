// What the stubs of cmake/lazy_loading.cmake jump to.

#ifdef DAGWEFT_LAZY_LOADING

#include <dlfcn.h>

#include <cstring>
#include <new>
#include <string>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>

/// `names` holds the module's name and then the function's, each ending in a zero.
extern "C" __attribute__((used, visibility("hidden"))) void* dagweft_look_up(const char* names) {
  void* const module = dlopen(names, RTLD_LAZY);
  void* const function = module ? dlsym(module, names + std::strlen(names) + 1) : nullptr;
  if (function) return function;
  // The loader does not tell why it failed. The largest module maps less than this.
  constexpr int64_t room_for_any_module = 256 << 20;
  if (!dagweft::can_map(room_for_any_module)) throw std::bad_alloc();
  throw dagweft::Error(dagweft::Code::resources,
                       std::string("cannot load a part of dagweft: ") + dlerror(), {},
                       "the program needs the libraries that were installed with it");
}

// A stub passes in r11 where its function's address is kept, and in r10 the names. The registers
// that hold the call's arguments are saved around the lookup. Threads that race here store the same
// address.
asm(R"(
.pushsection .text
.globl dagweft_call_lazily
.hidden dagweft_call_lazily
.type dagweft_call_lazily, @function
dagweft_call_lazily:
  .cfi_startproc
  cmpq $0, (%r11)
  je 1f
  jmp *(%r11)
1:
  .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax, r11
    push %\saved
    .cfi_adjust_cfa_offset 8
  .endr
  sub $136, %rsp
  .cfi_adjust_cfa_offset 136
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\n, 16 * \n(%rsp)
  .endr
  mov %r10, %rdi
  call dagweft_look_up
  mov %rax, %r10
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 16 * \n(%rsp), %xmm\n
  .endr
  add $136, %rsp
  .cfi_adjust_cfa_offset -136
  .irp saved, r11, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\saved
    .cfi_adjust_cfa_offset -8
  .endr
  mov %r10, (%r11)
  jmp *%r10
  .cfi_endproc
.popsection
)");

#endif
