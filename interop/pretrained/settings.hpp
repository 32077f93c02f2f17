#pragma once

#include <filesystem>
#include <set>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::interop::pretrained {

/// What the JSON files of a model's folder say. `config.json` is the root, and the others lie under
/// `processor`, `modules`, `pooling` and `sentences`.
class Settings {
 public:
  explicit Settings(const std::filesystem::path& folder);

  /// The value at a path such as `architectures.0` or `depths.length`; null if there is none.
  Json at(std::string_view path);
  void set(std::string_view key, Json value);
  /// The keys of `config.json` that nothing has asked for.
  std::vector<const Member*> unread() const;

 private:
  Json root_;
  std::set<std::string, std::less<>> read_;
};

/// The entry of that name in architectures.json, with the settings filled in. In that file:
///
/// - `"@a|b|1"` is the setting `a`, or failing that `b`, or else 1.
/// - `{"@": "a|b", "or": X, "cases": {...}}` is the case that the setting names, or the case `*`.
///   Without `cases` it is the setting itself. `or` stands in for a setting that is absent.
/// - `{"#": "name", ...}` is the entry `name`, with the other members in place of its own.
/// - `"required": {"a": [X, Y]}` says that `a` must be absent, X or Y.
/// - `"@trunk"` is the name of the last `trunk`.
///
/// Members that come out null are left out. Throws an Error for a setting that has no case, or is
/// not as required.
Json table_entry(std::string_view name, Settings& settings);

/// For a value that would make the network compute something else than dagweft's does.
Error unsupported(std::string_view key, const Json& value, std::string help);

}  // namespace dagweft::interop::pretrained
