#pragma once

#include <optional>

#include <dagweft/ir/model/document.hpp>
#include <dagweft/support/diagnostic.hpp>

// A run with `train.folds` or `train.refit` is made of other runs, which it keeps in a subfolder.

namespace dagweft {

inline constexpr const char* validation_part = "validation";
inline constexpr const char* refit_part = "refit";

/// What a run records of its parts.
struct RunParts {
  Json model;  ///< As it was given to training, with the weights that it started from.
  /// The parts that hold rows out, each with the fingerprint of those rows.
  Object held_out;

  /// 0 if it has none.
  int64_t folds() const { return held_out.find(validation_part) ? 0 : std::ssize(held_out); }
};

/// Whether training the model makes such a run.
bool asks_for_parts(const Document& document);
/// The count that those settings of `train` ask for; 0 for none.
int64_t folds_of(const Object& train);
/// For a run that is to be resumed with other `folds` or `refit` than it began with.
Error parts_have_changed(const std::filesystem::path& run);

std::filesystem::path part_folder(const std::filesystem::path& run, std::string_view name);
bool has_parts(const std::filesystem::path& run);
/// Throws an Error if the record is damaged, or from a later release.
std::optional<RunParts> read_parts(const std::filesystem::path& run);
void write_parts(const std::filesystem::path& run, const RunParts& parts);
/// The folders of the parts that have begun.
std::vector<std::filesystem::path> part_folders(const std::filesystem::path& run);
/// Removes the record, and the subfolder if nothing else is left in it.
void forget_parts(const std::filesystem::path& run);

}  // namespace dagweft
