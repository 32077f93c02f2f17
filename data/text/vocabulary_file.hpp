#pragma once

#include <filesystem>

#include <dagweft/support/source.hpp>

namespace dagweft {

/// The `tokenizer.json` that stands for BERT's older `vocab.txt`, with the settings of the
/// `tokenizer_config.json` beside it. Throws an Error if those are not of BERT's own tokenizer.
Source tokenizer_of_vocabulary(const std::filesystem::path& file);

}  // namespace dagweft
