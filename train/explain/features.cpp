#include <dagweft/train/explain/features.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/tables/column_places.hpp>
#include <dagweft/runtime/forecast/forecaster.hpp>

namespace dagweft {
namespace {

class FeatureFinder {
 public:
  FeatureFinder(const Network& network, const Fitted& fitted, const DimensionSizes& sizes)
      : network_(network), fitted_(fitted), features_{.sizes = sizes} {}

  void add(const InputSpec& spec) {
    FeatureInput& input =
        features_.inputs.emplace_back(spec.name, spec.dtype, product(spec.shape).size);
    if (!split_by_columns(spec, input) && !split_by_axis(spec, input)) keep_whole(spec, input);
  }

  Features finish() {
    if (features_.all.size() > 1 || has_parts_) return std::move(features_);
    throw Error(Code::unsuited_model,
                features_.all.empty()
                    ? "the model's outputs depend on no input"
                    : fmt::format("the model reads only `{}`, which has no columns to tell apart",
                                  features_.all[0].name),
                {}, "pixels, sound and tokens are explained only as whole inputs, beside others");
  }

 private:
  size_t feature_named(const std::string& name, bool is_category) {
    const auto [known, is_new] = indices_.emplace(name, features_.all.size());
    if (is_new) features_.all.push_back({name, is_category});
    return known->second;
  }

  bool split_by_columns(const InputSpec& spec, FeatureInput& input) {
    const FittedInput& fitted = fitted_[spec.name];
    if (fitted.columns.empty() || FittedColumn::is_media(fitted.columns[0].kind)) return false;
    for (const size_t index : columns_of_places(spec, fitted)) {
      const FittedColumn& column = fitted.columns[index];
      const bool is_category = column.kind == FittedColumn::Kind::category;
      input.owners.push_back(feature_named(column.name, is_category || is_index(spec)));
    }
    return has_parts_ = true;
  }

  /// An array's features are its last axis, or its channels.
  bool split_by_axis(const InputSpec& spec, FeatureInput& input) {
    const FittedInput& fitted = fitted_[spec.name];
    const bool is_opaque = !fitted.columns.empty() || fitted.pixels || fitted.sample_rate > 0 ||
                           fitted_.tokenizers.contains(spec.name) || !spec["ngrams"].is_null() ||
                           !spec.described_input().empty();
    if (is_opaque || spec.shape.size() > 2) return false;
    const bool has_channels =
        spec.shape.size() == 2 && (spec.is_convolved || !spec.shape[1].fixed());
    const Dim axis =
        spec.shape.empty() ? Dim(1) : spec.shape[has_channels ? 0 : spec.shape.size() - 1];
    if (!axis.fixed()) return false;
    if (has_channels) input.run = spec.shape[1].size;
    for (int64_t place = 0; place < axis.size; ++place) {
      const std::string name = axis.size == 1 ? spec.name : fmt::format("{}[{}]", spec.name, place);
      input.owners.push_back(feature_named(name, is_index(spec)));
    }
    return has_parts_ = true;
  }

  /// A mask or a length goes with the input that it describes.
  void keep_whole(const InputSpec& spec, FeatureInput& input) {
    const std::string name = spec.described_input().empty() ? spec.name : spec.described_input();
    const Json& column = network_.data["inputs"][name]["column"];
    // A text's n-grams are one cell, where the pixels of an image are many.
    input.owners.assign(spec["ngrams"].is_null() ? 1 : input.width,
                        feature_named(column.is_text() ? column.text() : name, true));
  }

  static bool is_index(const InputSpec& spec) { return !spec.limits.empty(); }

  const Network& network_;
  const Fitted& fitted_;
  Features features_;
  std::map<std::string, size_t> indices_;
  bool has_parts_ = false;
};

}  // namespace

int64_t Features::width() const {
  int64_t total = 0;
  for (const FeatureInput& input : inputs) total += input.width;
  return total;
}

std::vector<std::string> Features::names() const {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Feature& feature : all) names.push_back(feature.name);
  return names;
}

Features features_of(const Network& network, const Fitted& fitted, const DimensionSizes& sizes) {
  if (is_forecaster(network)) {
    throw Error(Code::unsuited_model,
                "a forecaster reads its series' own past, and has no columns to tell apart", {},
                "the run's report plots its forecasts over time");
  }
  FeatureFinder finder(network, fitted, sizes);
  for (const InputSpec& spec : input_specs(network, false)) {
    if (spec.is_wanted) finder.add(spec);
  }
  return finder.finish();
}

}  // namespace dagweft
