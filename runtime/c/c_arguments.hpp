#pragma once

#include <dagweft/dagweft.h>
#include <dagweft/data/array_view.hpp>
#include <dagweft/data/tables/memory_table.hpp>

// From the C API's arguments to views of the caller's memory. These throw an Error for what they
// can tell is wrong, such as a null pointer.

namespace dagweft {

/// `what` is the argument's name.
void require_given(const void* pointer, std::string_view what);

ArrayViews views_of(const dagweft_array* arrays, size_t count);
MemoryTable table_of(const char* const* names, size_t columns, const char* const* cells,
                     size_t rows);

}  // namespace dagweft
