#pragma once

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/dataset.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft::fuzz {

/// What each fuzzer defines. It may throw an Error; any other way to fail is a find.
void try_input(std::string_view input);

/// Aborts unless `holds`.
void require(bool holds, std::string_view what);

void require_no_refusal(std::string_view what, const std::function<void()>& action);

/// So that one refusal does not hide what comes after it.
void despite_refusal(const std::function<void()>& action);

/// A file of that name and those bytes, in a folder that lasts as long as the process.
std::filesystem::path scratch_file(std::string_view name, std::string_view bytes);

/// Reads the elements in every way that a model can ask for them.
void read_through(const StoredArray& array);
void read_through(const Archive& archive);
void read_through(const Dataset& data, const Network& network);

}  // namespace dagweft::fuzz
