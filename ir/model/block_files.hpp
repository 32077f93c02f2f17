#pragma once

#include <dagweft/ir/model/document.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// A whole model as a block. Its inputs keep only their names.
Json model_as_block(Json model);

/// Whether a member of `blocks` names a file in place of a definition.
bool is_block_file(const Json& block);

/// Whether that is a file of the standard library, such as `std:bert`.
bool is_standard_file(std::string_view name);
std::vector<std::string> standard_files();
/// Throws an Error at `span` if the library has no file of that name.
Json load_standard_file(const std::string& name, const Span& span = {});

/// Where a member of `blocks` that names a file leads.
struct BlockLink {
  Span key;
  Json written;  ///< The member's value.
  Span name;     ///< What names the block: `block`, or else the key. Empty for a whole file.
  Span target;   ///< The block's key in its file, or the whole file.
};

/// A `blocks` section with the blocks of other files copied in, each with the blocks and vars that
/// it needs from there. One that cannot be had stays as written, and has a diagnostic.
Json inline_block_files(const Json& blocks, const std::filesystem::path& directory,
                        Diagnostics& diagnostics, const JsonLoader& load = {},
                        std::vector<BlockLink>* links = nullptr);

/// The files that the model's blocks are read from, however indirectly. The standard library's
/// are in the program, and not among them.
std::vector<std::filesystem::path> block_files(const Document& document);

}  // namespace dagweft
