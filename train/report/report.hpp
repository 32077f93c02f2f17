#pragma once

#include <dagweft/train/report/outcome.hpp>

// The page that shows a run, or compares several.

namespace dagweft {

struct ReportedRun {
  std::string name;
  Object model;  ///< From `describe_model`.
  Records records;
  RunOutcome outcome;
  std::string picture;  ///< From `report_picture`.
};

/// What a report says of a model: its name, its size and its settings.
Object describe_model(const Document& document, const Network& network);
/// An `svg` element. Empty if Graphviz is missing, fails or is slow, since the rest is worth
/// having.
std::string report_picture(const std::string& dot);
/// The whole lines of the run's metrics. Throws an Error if one is not an epoch's record.
Records read_records(const std::filesystem::path& run);

std::string report_page(const std::vector<ReportedRun>& runs);
/// Of the runs in those folders, which may still be training.
std::string report_page(const std::vector<std::filesystem::path>& folders);
/// Whether the file is such a page.
bool is_report(const std::filesystem::path& file);

/// Gives a run that was trained in memory its metrics, its report and its TensorBoard file.
void write_history(const std::filesystem::path& run, const Records& records,
                   const RunOutcome& outcome);

}  // namespace dagweft
