#include <dagweft/tests/interop/import/onnx_text.hpp>

#include <fmt/format.h>
#include <onnx/defs/parser.h>

namespace dagweft::fixtures {

std::string onnx_file(const std::string& graph, int opset) {
  const std::string text =
      graph.starts_with('<')
          ? graph
          : fmt::format(R"(<ir_version: 9, opset_import: ["": {}, "local": 1]> {})", opset, graph);
  onnx::ModelProto model;
  const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
  if (!status.IsOK()) throw std::logic_error(status.ErrorMessage());
  return model.SerializeAsString();
}

}  // namespace dagweft::fixtures
