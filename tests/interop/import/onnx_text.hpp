#pragma once

#include <string>

namespace dagweft::fixtures {

/// The file for a model in ONNX's own text format. Its header, `<...>`, may be left out.
std::string onnx_file(const std::string& graph, int opset = 20);

}  // namespace dagweft::fixtures
