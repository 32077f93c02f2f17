#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/runtime/array_source.hpp>
#include <dagweft/runtime/ranks/ranks.hpp>

// What keeps the ranks' copies of a job the same. Every rank must make each call.

namespace dagweft {

/// Throws an Error on a rank whose text is not rank 0's. `what` is such as "the model".
void require_same(Ranks& ranks, const std::string& own, std::string_view what);
/// Hosts may keep the data in different places.
void require_same_model(Ranks& ranks, const Document& document);
void require_same_data(Ranks& ranks, const Dataset& train,
                       const std::optional<Dataset>& validation);

/// Rank 0's object.
Object leaders_object(Ranks& ranks, const Object& own);

/// On rank 0, offers the arrays; on the others, calls `take` with them. They travel one at a time,
/// so all of those ranks must read the same ones in the same order.
void hand_out(Ranks& ranks, const std::function<ArraySource()>& offer,
              const std::function<void(const ArraySource&)>& take);

}  // namespace dagweft
