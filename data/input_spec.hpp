#pragma once

#include <limits>

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// The graph uses an input's elements as indices into `count` things.
struct IndexLimit {
  int64_t count;
  std::optional<int64_t> ignored;
  /// The places along the last axis to which that applies.
  int64_t first = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  /// The weight whose rows those things are, if it has no other user.
  std::string embedding;

  bool is_partial() const { return end != std::numeric_limits<int64_t>::max(); }
  bool covers(int64_t place) const { return place >= first && place < end; }
};

/// What a model wants of one input.
struct InputSpec {
  std::string name;
  Shape shape;  ///< Of one sample, so without `batch`.
  DType dtype = DType::float32;
  std::string declared;  ///< Its type as the model states it, for messages.
  Span span;
  Object settings;  ///< Its entry in `data.inputs`.
  std::vector<IndexLimit> limits;
  bool is_target = false;  ///< It is what the model learns to predict.
  bool is_wanted = true;
  bool is_convolved = false;
  /// The op of a loss that takes its values for probabilities; empty if there is none.
  const OpDef* loss_of_shares = nullptr;

  const Json& operator[](std::string_view setting) const { return settings[setting]; }
  bool standardized() const { return settings["standardize"] == Json(true); }
  /// The input that its `mask_of` or `length_of` names; empty if it is read from a source.
  std::string described_input() const;
  /// Whether a sample is one value.
  bool is_single() const;
  bool is_yes_or_no() const;
  /// The names in its `values` or `classes`.
  std::vector<std::string> stated_categories() const;
  /// Weights keep the scaling that they were trained with, unless the model states another.
  bool takes_scaling_of(const FittedInput& inherited) const;

  /// The weights that the index at that place picks rows of; empty if it does anything else.
  std::vector<std::string> embeddings_at(int64_t place) const;
  /// How many indices there is room for at that place along the last axis, if that is limited.
  std::optional<int64_t> index_count(int64_t place) const;
  /// Why the value cannot stand at that place, such as "is not a whole number"; empty if it can.
  std::string fault(double value, int64_t place) const;

  /// The sample's shape if the data's samples, of shape `given`, can be read as it: axes of length
  /// 1 come and go, and either may be the other flattened. Adds to `sizes` what that settles.
  std::optional<Sizes> match(const Sizes& given, DimensionSizes& sizes) const;
  /// The error for data that does not match. `found` says what the data is.
  Error mismatch(std::string_view found, const DimensionSizes& sizes, std::string help = {}) const;
};

/// In the model's order. `targets` is whether to want those that only the loss needs.
std::vector<InputSpec> input_specs(const Network& network, bool targets);

/// The texts of a setting that is a text, a list of them, or absent.
std::vector<std::string> setting_texts(const Json& setting);

/// "`a`, `b` and `c`".
std::string listed_names(const std::vector<std::string>& names);

}  // namespace dagweft
