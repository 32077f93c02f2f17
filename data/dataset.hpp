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
class SeriesGrid;

/// What a batch of ragged samples holds besides them.
struct Padding {
  DimensionNames dimensions;  ///< The named ones that differ from sample to sample.
  std::map<std::string, double, std::less<>> values;  ///< What each input is padded with.
  /// The inputs that hold lengths, each with the dimension that they are of.
  std::map<std::string, std::string, std::less<>> lengths;
};

/// The name of an int32 input [batch] with each sample's length. A dataset has one for each of its
/// `varying` dimensions, whether or not the model asks for it.
inline std::string length_input(const std::string& dimension) { return ":length." + dimension; }

/// A column that tells samples apart, and is carried through to their results.
struct IdColumn {
  std::string heading;
  std::function<std::string(int64_t row)> cell;
};

/// Samples, as the model's inputs want them: checked, converted and scaled. Copies share the data.
class Dataset {
 public:
  struct PaddedInput {
    Dim length;
    int32_t pad_bits;
  };

  /// What the samples of one source are, before any are held out.
  struct Contents {
    std::map<std::string, std::shared_ptr<const Samples>, std::less<>> inputs;
    std::vector<IdColumn> ids;
    DimensionSizes sizes;
    /// Samples that only stand in for a prediction which cannot be made, each with the reason.
    std::map<int64_t, std::string> unanswerable;
    std::map<std::string, PaddedInput, std::less<>> padded;
    /// For each ragged dimension, some samples that have it.
    std::map<std::string, std::shared_ptr<const Samples>, std::less<>> ragged;
    Padding padding;
    DimensionNames varying;
    /// Under `data.split.unseen`, for each sample whether the training split lacks its id.
    std::shared_ptr<const std::vector<bool>> has_unseen_id;
    std::shared_ptr<const SeriesGrid> grid;
  };

  /// The samples `rows` of the contents.
  Dataset(Contents contents, std::vector<int64_t> rows);

  int64_t size() const { return std::ssize(rows_); }
  bool has(std::string_view input) const { return contents_.inputs.contains(input); }
  /// What the samples give to named dimensions. A ragged one has a size that holds the longest.
  const DimensionSizes& sizes() const { return contents_.sizes; }
  const Padding& padding() const { return contents_.padding; }
  /// The dimensions that are ragged here, or were in training. Results have one form for both.
  const DimensionNames& varying() const { return contents_.varying; }
  /// The sample's own size in a named dimension.
  int64_t length(const std::string& dimension, int64_t sample) const;

  /// Writes the input's values for those samples, dense and row-major, in the input's own type.
  /// Any number of threads may read at once. With an `augmentation` key, which should differ from
  /// epoch to epoch, the model's random changes are applied; they depend only on the key and the
  /// sample. Throws an Error for a file that turns out to be damaged. Ragged samples are padded to
  /// `padded`, or else to `sizes()`.
  void read(std::string_view input, std::span<const int64_t> samples, void* destination,
            std::optional<uint64_t> augmentation = std::nullopt,
            const DimensionSizes* padded = nullptr) const;

  /// Whether training sees other values of the input in each epoch.
  bool is_augmented(std::string_view input) const;
  /// Adds an input whose rows are this dataset's samples. It is for `read` alone.
  void add_computed_input(const std::string& name, std::shared_ptr<const Samples> samples);

  /// Those of `DataRequest::id_columns`, or else `file` for a folder of images or sounds.
  std::vector<std::string> id_headings() const;
  bool has_ids() const { return !contents_.ids.empty(); }
  size_t id_count() const { return contents_.ids.size(); }
  std::string id(int64_t sample, size_t column = 0) const {
    return contents_.ids[column].cell(rows_[sample]);
  }

  /// The samples whose ids in `data.split.unseen` training has not seen, or else those that it has.
  /// Nothing if there are none, or no such ids.
  std::optional<Dataset> with_unseen_ids(bool unseen) const;

  /// For a forecaster, the series that the samples are windows of; else null.
  const SeriesGrid* grid() const { return contents_.grid.get(); }
  /// The sample's number in its source.
  int64_t row(int64_t sample) const { return rows_[sample]; }

  bool has_unanswerable() const { return !contents_.unanswerable.empty(); }
  /// Why the sample's prediction would mean nothing; empty if it is sound.
  std::string_view why_unanswerable(int64_t sample) const;

  /// Changes with the data, but not with where it is kept. Reads it all.
  uint64_t fingerprint() const;

 private:
  void read_padded(const Samples& source, const PaddedInput& input, const DimensionSizes& sizes,
                   std::span<const int64_t> samples, void* destination,
                   std::optional<uint64_t> augmentation) const;

  Contents contents_;
  std::vector<int64_t> rows_;
  std::map<std::string, std::shared_ptr<const Samples>, std::less<>> computed_;
};

}  // namespace dagweft
