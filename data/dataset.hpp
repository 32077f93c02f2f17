#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <dagweft/data/fitted.hpp>

namespace dagweft {

class Samples;

/// Samples, as the model's inputs want them: checked, converted and scaled. Copies share the data.
class Dataset {
 public:
  /// What the samples of one source are, before any are held out.
  struct Contents {
    std::map<std::string, std::shared_ptr<const Samples>, std::less<>> inputs;
    std::function<std::string(int64_t)> id;
    DimensionSizes sizes;
    /// Samples that only stand in for a prediction which cannot be made, each with the reason.
    std::map<int64_t, std::string> unanswerable;
  };

  /// The samples `rows` of the contents.
  Dataset(Contents contents, std::vector<int64_t> rows);

  int64_t size() const { return std::ssize(rows_); }
  bool has(std::string_view input) const { return contents_.inputs.contains(input); }
  /// What the samples give to named dimensions, for a model that was not trained here.
  const DimensionSizes& sizes() const { return contents_.sizes; }

  /// Writes the input's values for those samples, dense and row-major, in the input's own type.
  /// Any number of threads may read at once. With an `augmentation` key, which should differ from
  /// epoch to epoch, the model's random changes are applied; they depend only on the key and the
  /// sample. Throws an Error for a file that turns out to be damaged.
  void read(std::string_view input, std::span<const int64_t> samples, void* destination,
            std::optional<uint64_t> augmentation = std::nullopt) const;

  /// Whether samples have ids: the cells of `DataRequest::id_column`, or the names of image files.
  bool has_ids() const { return contents_.id != nullptr; }
  std::string id(int64_t sample) const { return contents_.id(rows_[sample]); }

  bool has_unanswerable() const { return !contents_.unanswerable.empty(); }
  /// Why the sample's prediction would mean nothing; empty if it is sound.
  std::string_view why_unanswerable(int64_t sample) const;

  /// Changes with the data, but not with where it is kept. Reads it all.
  uint64_t fingerprint() const;

 private:
  Contents contents_;
  std::vector<int64_t> rows_;
};

}  // namespace dagweft
