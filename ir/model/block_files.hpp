#pragma once

#include <dagweft/ir/model/document.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// A whole model as a block. Its inputs keep only their names.
Json model_as_block(Json model);

/// Whether a member of `blocks` names a file in place of a definition.
bool is_block_file(const Json& block);

/// A `blocks` section with the blocks of other files copied in, each with the blocks and vars that
/// it needs from there. One that cannot be had stays as written, and has a diagnostic.
Json inline_block_files(const Json& blocks, const std::filesystem::path& directory,
                        Diagnostics& diagnostics);

/// The files that the model's blocks are read from, however indirectly. The standard library's
/// are in the program, and not among them.
std::vector<std::filesystem::path> block_files(const Document& document);

}  // namespace dagweft
