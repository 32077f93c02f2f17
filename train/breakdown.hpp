#pragma once

#include <dagweft/train/metrics/observation.hpp>

namespace dagweft {

/// `rows`, and those of the parts' figures together that are single numbers and measure something.
Object plain_figures(std::span<const ModelOnData> parts, std::optional<double> interval = {});

/// How the figures vary among held-out rows. With several parts: `folds`, which lists each one's
/// figures, and their `fold_std`, `fold_min` and `fold_max`. Under `data.split.unseen`:
/// `id_column`, and the figures of `new_ids` and of `known_ids`, if there are such rows.
Object breakdown_of(std::span<const ModelOnData> parts, std::optional<double> interval = {});

}  // namespace dagweft
