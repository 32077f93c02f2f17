#pragma once

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/data/starter/starter.hpp>

namespace dagweft {

struct InitRequest {
  std::filesystem::path data;  ///< A table, or a folder of images or sounds by class.
  std::filesystem::path file;  ///< The model file to write.
  bool overwrite = false;
  // These seven are as in `StarterRequest`.
  std::string target;
  std::vector<std::string> excluded;
  std::vector<std::string> categorical;
  LearningTask task = LearningTask::unknown;
  std::string group;
  std::string time;
  int64_t horizon = 0;
  std::vector<std::string> overrides;  ///< Of the new model; each is `PATH=VALUE`.
  /// A pretrained model's folder or a run, for the new model to fine-tune. With a language model
  /// and no target, `data` is a text file.
  std::filesystem::path from;
  const MemoryTable* table = nullptr;  ///< In place of `data`. The model then names no data.
};

struct InitResult {
  std::vector<ColumnVerdict> verdicts;
  Diagnostics warnings;
  Document model;
};

/// Writes a model that trains on the data as it is.
InitResult init_model(const InitRequest& request, const Listener& listener = {});
/// The same model, without writing it. The request needs no `file`.
InitResult draft_model(const InitRequest& request, const Listener& listener = {});

}  // namespace dagweft
