#pragma once

#include <filesystem>
#include <mutex>

#include <dagweft/data/fitted.hpp>
#include <dagweft/data/text/tokenizer.hpp>

namespace dagweft {

/// A `tokenizer.json` as it was read, so that a run can keep a copy. It is parsed on first use.
class TokenizerFile {
 public:
  explicit TokenizerFile(Source source) : source_(std::move(source)) {}

  const std::string& name() const { return source_.name; }
  const std::string& text() const { return source_.text; }
  const Tokenizer& tokenizer() const;

 private:
  Source source_;
  mutable std::mutex parsing_;
  mutable std::optional<Tokenizer> tokenizer_;
};

/// Throws an Error, at `setting` if that is given, if the file cannot be read.
std::shared_ptr<const TokenizerFile> read_tokenizer(const std::filesystem::path& file,
                                                    const Span& setting = {});

/// Those that the weights know, and for other inputs those that `data.inputs` names.
Tokenizers tokenizers_of(const Json& inputs, Tokenizers known);

/// Has each named file that is still there replace the known one, unless that was read from the
/// same path and `rereads` is false. Throws an Error if its ids mean other tokens than the weights
/// know.
Tokenizers with_named_files(const Json& inputs, Tokenizers known, bool rereads);

}  // namespace dagweft
