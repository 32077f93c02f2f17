#pragma once

#include <dagweft/ir/model/document.hpp>

namespace dagweft {

/// A trained network, for a new model to go on from.
struct Trunk {
  /// The sections of a model that has no targets. Its last node gives what a head reads: one row of
  /// features for each sample.
  Object model;
  std::string input;  ///< The one that takes the text or the image.
  bool reads_text = false;
  std::string head;          ///< The name that a sole new head should have.
  double learning_rate = 0;  ///< One at which it learns and keeps what it knows.
};

/// Cuts the model's head off. Throws an Error unless it reads one image, or text with a tokenizer.
Trunk trunk_of(const Document& source);

/// Gives it those columns to read: one text or image, or a pair of texts.
void read_columns(Trunk& trunk, const std::vector<std::string>& columns);

/// The `train` section for that many rows. `heads` are the new layers.
Object fine_tuning_settings(const Trunk& trunk, int64_t rows,
                            const std::vector<std::string>& heads);

/// Whether it scores the next token at each place of a text.
bool is_language_model(const Document& source);

/// The sections of a model that trains a language model on a text file of that size.
Object next_token_model(const Document& source, const Json& file, int64_t text_bytes);

}  // namespace dagweft
