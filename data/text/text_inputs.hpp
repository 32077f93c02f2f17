#pragma once

#include <dagweft/data/source_reader.hpp>
#include <dagweft/data/text/tokenizer.hpp>

// Inputs that are made of text by a tokenizer.

namespace dagweft {

/// Gives the job its `tokenizers`, and checks the settings that need one.
void choose_tokenizers(ReadJob& job);

/// The input itself if it has a tokenizer or `ngrams`, or the one that its `types_of` names; else
/// null.
const InputSpec* text_input_of(const ReadJob& job, const InputSpec& input);

/// The tokens of a source's rows, and their type ids.
struct TokenSamples {
  SharedSamples ids;
  SharedSamples type_ids;
};

struct TextRows {
  std::vector<std::string_view> texts;
  std::vector<std::string_view> seconds;  ///< Empty unless they are pairs.
  std::function<std::string(int64_t)> place_of;
};

TokenSamples tokenize_rows(const ReadJob& job, const InputSpec& input, const TextRows& rows);

/// Its rows are the tokens of the file. The job must have a tokenizer.
std::unique_ptr<SourceReader> read_text_tokens(const ReadJob& job,
                                               const std::filesystem::path& file);

/// Throws an Error if the input's embedding has no row for one of the ids. `place` says where they
/// are from.
void require_rows_for(const InputSpec& input, const Tokenizer& tokenizer,
                      std::span<const int32_t> ids, const std::function<std::string()>& place);

}  // namespace dagweft
