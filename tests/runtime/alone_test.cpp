// libdagweft_runtime, through the example that a C compiler builds against it.

#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("runtime: alone, it predicts from a raw row, and loads no heavy library") {
  const Workspace here;
  const Words command = {paths::built("example_predict"),
                         paths::checkout() + "/tests/formats/2/run",
                         "day",
                         "29/01/2024",
                         "size",
                         "2,46",
                         "weight",
                         "945,8",
                         "soil",
                         "clay",
                         "garden",
                         "g2"};
  const Outcome outcome = here.wait_for(here.start_command(command));
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  // As the first row of the `predictions.csv` beside that run.
  CHECK_MENTIONS(outcome.out, "kind: moss\nprobability.fern: 0.23326");

  const std::string libraries =
      here.wait_for(here.start_command(command, "export LD_TRACE_LOADED_OBJECTS=1")).out;
  CHECK_MENTIONS(libraries, "libdagweft_runtime.so");
  CHECK_MENTIONS(libraries, "libdnnl");
  for (const char* heavy : {"libdagweft.so", "libarrow", "libparquet", "libonnx", "libprotobuf",
                            "libjpeg", "libpng", "libsndfile"}) {
    CHECK_MESSAGE(libraries.find(heavy) == std::string::npos, heavy);
  }
}

}  // namespace
}  // namespace dagweft::fixtures
