#pragma once

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/interop/export/export_options.hpp>
#include <dagweft/ir/types.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

struct ImportRequest {
  std::filesystem::path file;  ///< An ONNX file, or the folder of a Hugging Face or timm model.
  std::filesystem::path folder;
  Object shapes;  ///< In place of what those inputs declare: lists of sizes and names.
  bool overwrite = false;
};

struct ImportResult {
  using Ports = std::vector<std::pair<std::string, TensorType>>;

  int64_t nodes = 0;  ///< With blocks and repeats expanded.
  int64_t weight_values = 0;
  Ports inputs;
  Ports outputs;
  Diagnostics warnings;
};

/// Turns a model from elsewhere into a run.
ImportResult import_run(const ImportRequest& request);

/// Writes the model as an ONNX file, with those weights or else its run's. Returns a warning for
/// each named dimension that the file has to fix.
Diagnostics export_run(const ModelSource& source, const std::filesystem::path& file,
                       const std::filesystem::path& weights, const ExportOptions& options,
                       const JobOptions& job);

}  // namespace dagweft
