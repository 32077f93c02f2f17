#include <dagweft/support/diagnostic_code.hpp>

namespace dagweft {

std::string_view to_string(Code code) {
  switch (code) {
    case Code::none: break;
    case Code::syntax: return "syntax";
    case Code::unknown_key: return "unknown-key";
    case Code::missing_key: return "missing-key";
    case Code::invalid_value: return "invalid-value";
    case Code::unknown_op: return "unknown-op";
    case Code::unknown_name: return "unknown-name";
    case Code::duplicate_name: return "duplicate-name";
    case Code::cycle: return "cycle";
    case Code::shape: return "shape";
    case Code::limit: return "limit";
    case Code::override: return "override";
    case Code::model: return "model";
    case Code::unsuited_model: return "unsuited-model";
    case Code::suspicious: return "suspicious";
    case Code::train_settings: return "train-settings";
    case Code::version: return "version";
    case Code::file: return "file";
    case Code::unsafe_output: return "unsafe-output";
    case Code::data: return "data";
    case Code::data_mismatch: return "data-mismatch";
    case Code::data_value: return "data-value";
    case Code::data_changed: return "data-changed";
    case Code::weights: return "weights";
    case Code::run: return "run";
    case Code::resume: return "resume";
    case Code::non_finite: return "non-finite";
    case Code::execution: return "execution";
    case Code::resources: return "resources";
    case Code::ranks: return "ranks";
    case Code::onnx_import: return "onnx-import";
    case Code::onnx_export: return "onnx-export";
    case Code::drawing: return "drawing";
    case Code::usage: return "usage";
  }
  return {};
}

}  // namespace dagweft
