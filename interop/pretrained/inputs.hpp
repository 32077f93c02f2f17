#pragma once

#include <dagweft/interop/pretrained/settings.hpp>

namespace dagweft::interop::pretrained {

/// What a model's features add to its sections.
struct Features {
  Object vars;
  Object inputs;
  Object sources;  ///< For `data.inputs`.
  Diagnostics warnings;
};

// Each takes the member `text` or `image` of an entry in architectures.json.
Features text_features(const Json& text, bool with_mask, const std::filesystem::path& folder,
                       Settings& settings);
Features image_features(const Json& entry);

}  // namespace dagweft::interop::pretrained
