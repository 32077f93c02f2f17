#pragma once

#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/lsp/analysis/symbol.hpp>

namespace dagweft::lsp {

/// The names of a model and of the blocks that it reads. It points into the document.
class Index {
 public:
  /// Throws `Reporter::Abandoned` for a model with so many faults that the validator gives up.
  explicit Index(const Document& document);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  const Scope& model() const { return *model_; }
  /// The model's first, and each before those that it holds.
  const std::vector<const Scope*>& scopes() const { return scopes_; }
  const VarFlow& flow() const { return *flow_; }
  const SymbolTable& table() const { return table_; }
  const std::vector<BlockLink>& links() const { return links_; }

  /// The mention or the definition that the offset is in, or at an end of.
  std::optional<Mention> mention_at(std::string_view file, uint32_t offset) const;
  const Symbol& symbol(const Mention& mention) const { return table_.symbols[mention.symbol]; }
  /// The same, but for a block of another file its definition there.
  Span origin_of(const Span& definition) const;

 private:
  Json blocks_;
  std::vector<BlockLink> links_;
  std::unique_ptr<const Scope> model_;
  std::vector<const Scope*> scopes_;
  std::optional<VarFlow> flow_;
  SymbolTable table_;
};

/// The entry of a node, which may be a copy of the one that the scope was read from.
const Entry* entry_of(const Json& node, const Scope& scope);

/// The name that a key or a text holds, without its quotes.
Span name_span_of(const Span& quoted);

}  // namespace dagweft::lsp
