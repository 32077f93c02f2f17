#pragma once

#include <dagweft/draw/views.hpp>

// A drawing in the format that a file's ending names. An ending has its dot, and small letters.

namespace dagweft {

std::string drawing_ending(const std::filesystem::path& file);

/// Continues a sentence that starts with the file's name; empty if the ending is known.
std::string drawing_ending_fault(std::string_view ending);

std::string drawing_in(std::string_view ending, const Network& network, const DrawOptions& options,
                       const Overlay& overlay = {});

}  // namespace dagweft
