#pragma once

#include <dagweft/ir/model/document.hpp>
#include <dagweft/support/listener.hpp>

// What `init` does with the pretrained model or the run that it starts from.

namespace dagweft {

/// The model of a run, or of a Hugging Face or timm folder. Blocks of the standard library go by
/// their names.
Document open_pretrained(const std::filesystem::path& from, const Listener& listener);

/// Makes a model that will be saved in `directory` name the weights, the tokenizer, the blocks
/// and the adapter that it takes from there.
void refer_to_pretrained(Object& model, const Document& pretrained,
                         const std::filesystem::path& from, const std::filesystem::path& directory);

/// Throws an Error if the file is one of that folder's.
void require_outside_of(const std::filesystem::path& from, const std::filesystem::path& file);

}  // namespace dagweft
