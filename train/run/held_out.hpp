#pragma once

#include <dagweft/runtime/stored/load.hpp>

namespace dagweft {

/// A model, and rows that it was not trained on.
struct HeldOutPart {
  std::shared_ptr<LoadedModel> model;
  Dataset rows;
};

/// All that a run can be measured on. There is one part, or one for each fold. The parts' models
/// have the same graph, classes and scales, and no row is in two parts.
struct HeldOut {
  std::string split;  ///< `test`, `validation` or `out-of-fold`.
  std::string
      remark;  ///< Which models these are, if they are not the one that the run predicts with.
  std::vector<HeldOutPart> parts;

  int64_t rows() const;
};

/// `HeldOut::remark`, for a run with that many folds or none.
std::string remark_on_parts(int64_t folds, bool is_refit);

/// Whether the test split is taken, if there is one. Nothing may be fitted to it.
enum class UseTest { no, yes };

/// Has no parts if the run held nothing out. Throws an Error if the data has changed since
/// training, so that those rows cannot be found again.
HeldOut open_held_out(const StoredModel& run, UseTest use_test, const Session& session);

}  // namespace dagweft
