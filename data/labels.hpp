#pragma once

#include <dagweft/data/source_reader.hpp>

namespace dagweft {

/// Throws an Error at the first row with a value that the input's loss cannot take. The samples are
/// the reader's rows, as the model gets them.
void check_against_loss(const InputSpec& input, const FittedInput& fitted, const Samples& samples,
                        const SourceReader& reader);

/// For `FittedInput::class_counts`.
std::vector<int64_t> count_classes(const InputSpec& input, const FittedInput& fitted,
                                   const Samples& labels, Rows rows);

}  // namespace dagweft
