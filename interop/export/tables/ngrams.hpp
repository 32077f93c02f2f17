#pragma once

#include <dagweft/interop/export/tables/operators.hpp>

namespace dagweft::interop::exporter {

/// What `ngram_samples` makes of a vector of strings, as int64 [texts, room]: for each of a text's
/// `hashed_ngrams`, 1 + its hash % buckets, and then zeros.
OnnxValue ngram_rows(const OnnxValue& texts, int64_t longest, int64_t buckets, int64_t room);

}  // namespace dagweft::interop::exporter
