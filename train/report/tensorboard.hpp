#pragma once

#include <filesystem>
#include <fstream>

#include <dagweft/train/records.hpp>

namespace dagweft {

/// A TensorBoard event file, with an event for each epoch: its figures as scalars, at its step.
/// Throws an Error if the file cannot be written.
class EventLog {
 public:
  /// Brings the run's file in line with the records. The events that it has of them keep their
  /// times.
  EventLog(const std::filesystem::path& run, const Records& records);

  void append(const Object& record);

 private:
  void write(std::string_view bytes);

  std::filesystem::path file_;
  std::ofstream out_;
};

}  // namespace dagweft
