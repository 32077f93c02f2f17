#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// What a user thinks of as one thing that the model reads: a column of a table, a feature of an
/// array, or a whole input such as an image.
struct Feature {
  std::string name;
  bool is_category = false;  ///< Its values have no order.
};

/// Which feature each element of an input belongs to. A sample is a number of cells of each of its
/// features, such as one for each step of a window.
struct FeatureInput {
  std::string name;
  DType dtype = DType::float32;
  int64_t width = 0;           ///< The elements of one sample.
  std::vector<size_t> owners;  ///< The feature of each place of a step.
  int64_t run = 1;             ///< The elements between two places, if the steps come last.

  int64_t places() const { return std::ssize(owners); }
  int64_t place_of(int64_t element) const { return element / run % places(); }
  /// Calls `visit` with the feature of each element in turn.
  void for_each_element(const auto& visit) const {
    for (int64_t first = 0; first < width; first += run * places()) {
      for (const size_t owner : owners) {
        for (int64_t step = 0; step < run; ++step) visit(owner);
      }
    }
  }
  int64_t element_at(int64_t step, int64_t place) const {
    return (step / run * places() + place) * run + step % run;
  }
};

struct Features {
  std::vector<Feature> all;
  std::vector<FeatureInput> inputs;  ///< Those that the outputs depend on.
  DimensionSizes sizes;

  /// The elements of one sample, in all inputs together.
  int64_t width() const;
  std::vector<std::string> names() const;
};

/// Of the network at those sizes. Throws an Error if the model has no features to tell apart.
Features features_of(const Network& network, const Fitted& fitted, const DimensionSizes& sizes);

}  // namespace dagweft
