#pragma once

#include <functional>
#include <map>

#include <dagweft/ir/model/part_footprint.hpp>
#include <dagweft/lsp/analysis/index.hpp>
#include <dagweft/lsp/analysis/place.hpp>
#include <dagweft/lsp/text/syntax.hpp>

namespace dagweft::lsp {

/// Gives a file of blocks by its real path, or throws an Error.
using SyntaxLoader = std::function<std::shared_ptr<const Syntax>(const std::filesystem::path&)>;

/// Absolute, and with links followed as far as the path exists.
std::filesystem::path real_path(const std::filesystem::path& path);

/// What the validator makes of one file. What only some requests need is worked out when they do.
class Analysis {
 public:
  /// `other` is JSON that has nothing to do with dagweft, such as a `package.json`.
  enum class Kind { model, block, library, other };

  Analysis(std::shared_ptr<const Syntax> syntax, const std::filesystem::path& directory,
           SyntaxLoader load);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  Kind kind() const { return kind_; }
  const Syntax& syntax() const { return *syntax_; }
  const std::string& file() const { return syntax_->source->name; }
  const Document& document() const { return document_; }
  const Network& network() const { return network_; }
  /// The faults of syntax and then the validator's, in this file and in those that it reads.
  const Diagnostics& diagnostics() const { return diagnostics_; }
  /// By real path. Null for one that could not be read.
  const std::map<std::filesystem::path, std::shared_ptr<const Syntax>>& files_read() const {
    return files_;
  }

  /// Null where the file has too many faults, or is no object.
  const Index* index();
  /// The scope of the file's own root; null without an index.
  const Scope* top();
  /// The parts that a node or a declaration became. A repeat's copies are not among them.
  std::span<const size_t> parts_of(const Entry& entry);
  const PartFootprint& footprint(size_t part);
  /// The JSON of the file that a member of this one's `blocks` names; null if it cannot be read.
  Json imported_file(const Json& name);

 private:
  Json load_blocks(const std::filesystem::path& file);
  bool is_noise(const Diagnostic& diagnostic) const;

  std::shared_ptr<const Syntax> syntax_;
  SyntaxLoader load_;
  Kind kind_;
  std::map<std::filesystem::path, std::shared_ptr<const Syntax>> files_;
  Document document_;
  Network network_;
  Diagnostics diagnostics_;
  std::optional<std::unique_ptr<const Index>> index_;
  std::map<Place, std::vector<size_t>> parts_by_place_;
  std::vector<PartFootprint> footprints_;
};

}  // namespace dagweft::lsp
