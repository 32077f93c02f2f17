#pragma once

#include <iosfwd>

#include <dagweft/train/explain/attributions.hpp>

namespace dagweft {

/// One attribution, by the features' names. docs/explaining.md describes it.
Object to_json(const Attribution& attribution, const Subject& subject, const Dataset& data,
               int64_t samples_before);

/// Writes attributions as CSV or as JSON, a line for each quantity of each sample.
class AttributionTable {
 public:
  enum class Format { csv, json };

  AttributionTable(std::ostream& out, Format format) : out_(out), format_(format) {}

  /// `samples_before` counts those of the source's earlier parts.
  void add(const Attribution& attribution, const Subject& subject, const Dataset& data,
           int64_t samples_before);
  void finish();

 private:
  void write_header(const Subject& subject, const Dataset& data);

  std::ostream& out_;
  Format format_;
  bool has_started_ = false;
};

}  // namespace dagweft
