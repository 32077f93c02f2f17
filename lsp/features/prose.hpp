#pragma once

#include <dagweft/lsp/analysis/slot.hpp>

// What hovers, hints and completions say. Long texts are Markdown, in which what a user wrote stays
// plain text.

namespace dagweft::lsp {

std::string code_block(std::string_view text);
/// The `description` of a node, a declaration or a block, as a paragraph; empty if it has none.
std::string description_of(const Json& written);

std::string field_doc(const Field& field);
std::string op_doc(const OpDef& op);
/// Such as `residual(x) -> sum`.
std::string block_signature(const Scope& block);
std::string block_doc(const Scope& block);

/// What may follow the colon in a reference to a use of the block.
std::vector<std::string_view> output_names(const Scope& block);
/// The types of the part's outputs, on one line. Empty at a fault, and downstream of one.
std::string output_types(const Network& network, size_t part);

}  // namespace dagweft::lsp
