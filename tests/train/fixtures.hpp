#pragma once

#include <doctest/doctest.h>

#include <dagweft/data/sources/open.hpp>
#include <dagweft/train/fit.hpp>

namespace dagweft::fixtures {

using Overrides = std::vector<std::string>;

Document document_of(std::string_view json, const Overrides& overrides = {});
/// On the fast backend, with small work split too, so that two threads really share it.
LoadedModel loaded_model_of(std::string_view json, const Overrides& overrides = {},
                            int threads = 2);
Dataset dataset_of(const LoadedModel& loaded, Arrays arrays);

/// `x` [batch, 4] to three classes, through `hidden`, `norm` and `drop`.
extern const std::string_view classifier;
/// Rows for it, whose class is the largest of their first three features.
Arrays classifier_rows(int64_t count, uint64_t key = 1);

/// `y = w * x` from `w = 1`, under `mse_loss` and plain SGD, with its rows in order.
extern const std::string_view line;
Arrays line_rows(std::vector<float> x, std::vector<float> y);

/// Trains on ready datasets, in memory, and leaves the model with the weights to use.
FitResult fit(LoadedModel& loaded, const Dataset& train, std::optional<Dataset> validation = {},
              const FitCallbacks& callbacks = {});
Arrays trained_weights(std::string_view json, const Overrides& overrides, const Arrays& rows);
void check_close(const Arrays& actual, const Arrays& expected, double tolerance = 1e-5);

/// What the action throws, rendered; empty if it throws nothing.
std::string error_of(const std::function<void()>& action);

}  // namespace dagweft::fixtures

#define CHECK_MENTIONS(text, part) CHECK(doctest::String((text).c_str()) == doctest::Contains(part))
