#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("runtime: alone, it predicts as the whole library does, preprocessing included") {
  const Workspace here;
  Model model(document_of(classifier, {"data.inputs.x.standardize=true", "train.epochs=2"}));
  model.fit(classifier_rows(40), {.run = here / "run"});
  const Arrays rows = {{"x", classifier_rows(5, 2).at("x")}};
  write_arrays(here / "rows.safetensors", source_of(rows));

  const Words command = {paths::built("dagweft_predict_alone"), "run", "rows.safetensors",
                         "out.safetensors"};
  REQUIRE(here.wait_for(here.start_command(command)).code == 0);
  check_close(read_safetensors(here / "out.safetensors").arrays, model.predict(rows));

  const std::string libraries =
      here.wait_for(here.start_command(command, "export LD_TRACE_LOADED_OBJECTS=1")).out;
  CHECK_MENTIONS(libraries, "libdnnl");
  for (const char* heavy :
       {"libarrow", "libparquet", "libonnx", "libprotobuf", "libjpeg", "libpng"}) {
    CHECK_MESSAGE(libraries.find(heavy) == std::string::npos, heavy);
  }
}

}  // namespace
}  // namespace dagweft::fixtures
