#pragma once

#include <dagweft/data/custom_source.hpp>
#include <dagweft/data/source_reader.hpp>

namespace dagweft {

/// The source must outlive the samples.
std::unique_ptr<SourceReader> read_custom_source(const ReadJob& job, const CustomSource& source);

}  // namespace dagweft
