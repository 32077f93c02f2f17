#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/stored/load.hpp>

namespace dagweft {

/// Sees to it that a sweep's trials are measured on the same rows, by a figure that means the same.
class Comparison {
 public:
  /// Reads the data of the model as written. Throws an Error if that holds no rows out.
  Comparison(const Network& written, std::filesystem::path directory, const Session& session);

  const std::string& data_fingerprint() const { return fingerprint_; }

  /// Throws an Error if the trial would hold out other rows. `values` names it.
  void admit(const Network& trial, const std::string& values);

  /// A key of an epoch's record, and the overrides under which each record has it. Throws an Error
  /// if `requested` is no figure of the model or is unfair, or if there is no fair one.
  std::pair<std::string, std::vector<std::string>> choose_metric(std::string requested) const;

 private:
  /// One for each fold, or just one.
  std::vector<Splits> open_parts(const Network& network, const Notify& note) const;
  std::string metric_beside_the_loss() const;

  const Network& written_;
  std::filesystem::path directory_;
  const Session& session_;
  std::string fingerprint_;
  int64_t held_out_rows_ = 0;
  std::set<std::string> counted_windows_;
  // The first trial that changes each; empty if none does.
  std::string changes_loss_;
  std::string changes_top_k_;
};

}  // namespace dagweft
