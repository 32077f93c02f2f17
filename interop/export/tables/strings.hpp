#pragma once

#include <dagweft/interop/export/tables/operators.hpp>

// Steps on vectors of strings. Patterns are in the syntax of RE2, as ONNX takes them.

namespace dagweft::interop::exporter {

OnnxValue matches(const OnnxValue& texts, const std::string& pattern);
OnnxValue joined(const OnnxValue& a, const Operand& b);
/// The first `count` parts between delimiters, as [texts, count]. Those that it lacks are empty.
OnnxValue fields(const OnnxValue& texts, const std::string& delimiter, int64_t count);
/// Without the spaces at its ends.
OnnxValue stripped(const OnnxValue& texts);
/// With `to` for each `from`. At least one of the texts must not be empty.
OnnxValue replaced(const OnnxValue& texts, const std::string& from, const std::string& to);
/// The value of each key, which is a string or an integer, or else `otherwise`.
OnnxValue mapped(const OnnxValue& keys, const Object& table, int64_t otherwise);

/// For `mapped`. There must be at least one entry.
Object table_of(const std::map<std::string, int64_t>& values);
Object table_of(const std::map<int64_t, int64_t>& values);

/// Matches an empty cell, and the spellings in `data.table.missing`.
std::string blank_pattern(const Texts& stated);
/// Matches those, and what `means_missing`.
std::string missing_pattern(const Texts& stated, bool among_numbers);

/// For `checked`.
std::string complaint_of(std::string_view column, std::string_view predicate);

}  // namespace dagweft::interop::exporter
