#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// The model as a run stores it: with no block left in another file, and paths that lead to its
/// data from wherever the run is moved.
Json portable_model(const LoadedModel& loaded);
Json portable_model(const Document& document, const Network& network);

/// All that must stay the same for a run to be resumed.
Json identity_of(const LoadedModel& loaded, const Splits& splits);

/// Whether two models that are written differently mean the same.
using AreEquivalent = std::function<bool(const Json& one, const Json& other)>;

/// Throws an Error that names the first difference.
void require_same_identity(const Json& saved, const Json& present,
                           const AreEquivalent& are_equivalent = {});

}  // namespace dagweft
