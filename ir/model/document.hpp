#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// Gives the JSON in a file, or throws an Error.
using JsonLoader = std::function<Json(const std::filesystem::path& file)>;

/// A model as its author wrote it, whether in a file or in C++. It may be wrong.
struct Document {
  Json root;
  /// What the paths in it are relative to.
  std::filesystem::path directory;
  /// Reads its files of blocks, as an editor does from unsaved buffers. If empty, the disk has
  /// them.
  JsonLoader load_blocks;
};

/// Throws an Error if the file cannot be read or is not JSON.
Document load_document(const std::filesystem::path& file);

/// Applies `PATH=VALUE`, such as `train.optimizer.lr=0.01`.
void apply_override(Document& document, std::string_view assignment);
/// The same with a ready value, which was written at `span`.
void apply_override(Document& document, std::string_view path, Json value, const Span& span);

/// The same model with the blocks of other files copied in, so that it can be stored alone.
Document self_contained(const Document& document);

/// The object under that key, which is made if there is none.
Object& section_in(Object& parent, std::string_view key);

}  // namespace dagweft
