#pragma once

namespace dagweft::cli {

/// Under `ulimit`, keeps allocators from reserving far more than they hold.
void save_address_space();

/// Ends the program with code 1 and the cause if it has run out of memory: if a std::bad_alloc is
/// being handled, or `ulimit` leaves next to no room. Libraries report that in many ways.
void exit_if_out_of_memory();

}  // namespace dagweft::cli
