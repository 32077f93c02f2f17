#pragma once

#include <dagweft/data/tables/table_reader.hpp>

namespace dagweft {

/// For one table. It refers to the job.
std::unique_ptr<MediaColumns> media_columns(const ReadJob& job);

}  // namespace dagweft
