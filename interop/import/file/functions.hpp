#pragma once

namespace onnx {
class ModelProto;
}

namespace dagweft::importer {

/// Puts the bodies of the model's own functions in place of their calls. Refuses a model that
/// would then be past the limits, before anything grows.
void expand_functions(onnx::ModelProto& model);

}  // namespace dagweft::importer
