#pragma once

#include <optional>

#include <dagweft/api/jobs/job.hpp>

namespace dagweft {

struct Network;
struct StoredModel;

struct DrawRequest {
  /// The model as written, its training step, or the kernels that it becomes.
  enum class Stage { model, training, fused };

  /// Its ending chooses the format, and must pass `drawing_file_fault`. Without a file, the drawing
  /// is returned as DOT.
  std::filesystem::path file;
  Stage stage = Stage::model;
  bool profile = false;  ///< Whether to time the step, and shade each node by its share.
  // These three are as in `DrawOptions`.
  std::optional<int> depth;
  std::string focus;
  bool left_to_right = false;
};

struct DrawResult {
  std::string dot;  ///< Empty if a file was written.
  bool has_faults = false;
};

/// Says why no drawing can be written under that name; empty if one can.
std::string drawing_file_fault(const std::filesystem::path& file);

/// What the request's file is to hold, given the validated model. `revision` is as in
/// `DrawOptions`.
std::string drawing_of(const StoredModel& model, const Network& network, const DrawRequest& request,
                       const JobOptions& job, int64_t revision = 0);

/// A broken model is drawn too, and the listener's `on_warning` gets its faults.
DrawResult draw_model(const ModelSource& source, const DrawRequest& request, const JobOptions& job);
DrawResult draw_model(const StoredModel& model, const DrawRequest& request, const JobOptions& job);

}  // namespace dagweft
