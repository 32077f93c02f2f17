#pragma once

#include <dagweft/data/tables/column_choice.hpp>

namespace dagweft {

/// `table` was read with `table_options(job)`, or lists a folder of images or sounds.
std::unique_ptr<SourceReader> table_reader(const ReadJob& job, DataTable table);

}  // namespace dagweft
