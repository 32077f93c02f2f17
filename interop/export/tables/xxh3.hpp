#pragma once

#include <dagweft/interop/export/tables/operators.hpp>

namespace dagweft::interop::exporter {

/// Stretches of a vector of bytes, none of them empty. All are int64.
struct ByteSpans {
  OnnxValue bytes;
  OnnxValue starts;
  OnnxValue lengths;
};

/// What `hash_bytes` gives for each span and its seed, as the bits of an int64.
OnnxValue xxh3(const ByteSpans& spans, const OnnxValue& seeds);

}  // namespace dagweft::interop::exporter
