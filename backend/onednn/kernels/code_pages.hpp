#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace dagweft::onednn {

/// Pages of at least that many bytes, which `write` fills with machine code. They can then be run,
/// and no longer written.
std::shared_ptr<void> write_code_pages(size_t bytes, const std::function<void(void*)>& write);

}  // namespace dagweft::onednn
