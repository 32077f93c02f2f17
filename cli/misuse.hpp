#pragma once

#include <dagweft/cli/command.hpp>

namespace dagweft::cli {

/// For a word that the command does not take. `lacking` is a required option that was not given.
UsageError stray_word_error(const Command& command, const std::string& word, const Option* lacking);

UsageError lacking_option_error(const Command& command, const Option& lacking);

/// Where to read more.
std::string pointer_to_help(const Command& command);

}  // namespace dagweft::cli
