#pragma once

#include <dagweft/api/jobs/source_predictions.hpp>

namespace dagweft {

/// Writes what a model of segmentation predicts as a PNG file for each image, at the image's size
/// and spelt as the training masks were. Unless it may `overwrite`, it writes nothing if one of
/// those files exists; it never replaces an image that it reads.
void write_masks(LoadedModel& loaded, const PredictionRequest& request,
                 const std::filesystem::path& folder, bool overwrite);

}  // namespace dagweft
