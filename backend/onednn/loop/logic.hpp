#pragma once

#include <dagweft/backend/onednn/loop/loop.hpp>

// Vector code widens each bool to 32 bits. A loop from a few bools to a bool is just a truth table,
// which can be looked up on bytes, four times as many at once.

namespace dagweft::onednn {

bool is_long_logic(const LoopCode& code);
Kernel make_logic_kernel(const LoopCode& code);

}  // namespace dagweft::onednn
