#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/runtime/array_source.hpp>

namespace dagweft::interop {

/// A Hugging Face or timm model as one of ours. It has passed the validator.
struct Pretrained {
  Document document;
  Fitted fitted;        ///< The names of its classes.
  ArraySource weights;  ///< All that the model has, under its names.
  Diagnostics warnings;
};

/// Throws an Error for an architecture or a setting that is not supported, and for missing weights.
Pretrained import_pretrained(const std::filesystem::path& folder);

}  // namespace dagweft::interop
