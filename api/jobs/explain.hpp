#pragma once

#include <iosfwd>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/support/json.hpp>

// Which columns a run's predictions depend on. docs/explaining.md describes the results.

namespace dagweft {

struct ExplainRequest {
  std::string data;  ///< As for `predict_run`; empty for the run's own.
  uint64_t seed = 0;
};

/// Each column's importance. On the run's own held-out rows, it also goes into the run's report.
Object explain_run(const ModelSource& source, const ExplainRequest& request, const JobOptions& job);

struct AttributionRequest {
  std::string data;  ///< Empty for the model's test, validation or else training file.
  std::vector<std::string> id_columns;  ///< Carried through.
  bool is_json = false;                 ///< Else CSV.
};

/// Each column's share in each prediction, written as the source is read.
void attribute_run(const ModelSource& source, const AttributionRequest& request, std::ostream& out,
                   const JobOptions& job);
/// The file appears only once it is whole.
void attribute_run(const ModelSource& source, const AttributionRequest& request,
                   const std::filesystem::path& file, const JobOptions& job);

}  // namespace dagweft
