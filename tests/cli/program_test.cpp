// What the program says of itself.

#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("program: the version names oneDNN and the instructions in use") {
  const Workspace here;
  const Words lines = lines_of(here.ok({"--version"}).out);
  REQUIRE(lines.size() == 3);
  CHECK(lines[1].starts_with("oneDNN 3."));
#ifdef __x86_64__
  const pid_t held = here.start({"--version"}, "export ONEDNN_MAX_CPU_ISA=SSE41");
  CHECK_MENTIONS(here.wait_for(held).out, "instruction set SSE41\n");
#endif
}

TEST_CASE("program: heavy libraries are loaded only by the commands that call them" *
          doctest::skip(!std::filesystem::exists(paths::built("libdagweft_lazy_kernels.so")))) {
  const Workspace here;
  const auto loaded_by = [&](const Words& arguments) {
    return here.wait_for(here.start(arguments, "export LD_DEBUG=files")).err;
  };
  const std::string checking = loaded_by({"check", "model.json"});
  const std::string fitting = loaded_by(training("run"));
  CHECK(checking.find("libdnnl") == std::string::npos);
  CHECK_MENTIONS(fitting, "libdnnl");
  for (const char* heavy : {"libarrow", "libprotobuf", "libsndfile", "libtiff"})
    CHECK_MESSAGE((checking + fitting).find(heavy) == std::string::npos, heavy);

  std::filesystem::copy_file(paths::program(), here / "alone");
  const Outcome alone = here.wait_for(here.start_command({"./alone", "summary", "model.json"}));
  CHECK(alone.code == 1);
  CHECK_MENTIONS(alone.err, "cannot load a part of dagweft");
}

TEST_CASE("program: bash completes commands, options, choices and paths") {
  const Workspace here;
  here.write("complete.sh", here.ok({"completions", "bash"}).out + R"(
    compopt() { echo -n paths; }
    try() {
      COMP_WORDS=(dagweft "$@") COMP_CWORD=$#
      _dagweft dagweft "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
      echo "${COMPREPLY[*]}"
    }
    try tr; try train m --re; try draw m --stage f; try train ''; try train m -o ''; try run --threads '')");

  const pid_t process = here.start({"--version"}, "/bin/bash complete.sh >complete.sh.out");
  REQUIRE(here.wait_for(process).code == 0);
  CHECK(here.read("complete.sh.out") == "train\n--resume\nfused\npaths\npaths\n\n");
}

}  // namespace
}  // namespace dagweft::fixtures
