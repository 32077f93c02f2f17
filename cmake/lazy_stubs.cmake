# Run as a script: writes OUTPUT, with a stub for each function that the files in PROVIDERS export.
# cli/lazy_loading.cpp has what the stubs jump to, which finds the function through MODULE.
execute_process(COMMAND "${NM}" --dynamic --defined-only ${PROVIDERS}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T [A-Za-z0-9_]+" stubs "${symbols}")
list(FILTER stubs EXCLUDE REGEX " T _(init|fini)$")
list(REMOVE_DUPLICATES stubs)
list(JOIN stubs "\n" stubs)
string(REPLACE " T " "stub " stubs "${stubs}")

file(WRITE "${OUTPUT}" "asm(R\"(
.macro stub name
  .pushsection .bss
  .balign 8
  1: .zero 8
  .popsection
  .pushsection .rodata
  2: .asciz \"${MODULE}\", \"\\name\"
  .popsection
  .globl \\name
  .hidden \\name
  .type \\name, @function
\\name:
  lea 1b(%rip), %r11
  lea 2b(%rip), %r10
  jmp dagweft_call_lazily
.endm
.pushsection .text
${stubs}
.popsection
)\");
")
