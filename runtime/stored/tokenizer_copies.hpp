#pragma once

#include <filesystem>

#include <dagweft/data/fitted.hpp>

// A run keeps a copy of each tokenizer, which its `run.json` lists and its model names.

namespace dagweft {

/// For each input, the name of its copy and a hash of it.
Json list_copies(const Tokenizers& tokenizers);

/// Those in such a list. Throws an Error if one is lost or has changed.
Tokenizers read_copies(const Json& list, const std::filesystem::path& run);

/// Writes the copies, and has the model name them.
void write_copies(const Tokenizers& tokenizers, const std::filesystem::path& run, Json& model);

/// Throws an Error if a copy would replace some other file, in a folder that is not yet a run.
void require_room_for_copies(const Tokenizers& tokenizers, const std::filesystem::path& folder);

bool is_copy_name(const std::string& file);

}  // namespace dagweft
