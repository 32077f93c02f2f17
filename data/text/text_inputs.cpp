#include <dagweft/data/text/text_inputs.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/files.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>

namespace dagweft {
namespace {

class TokenRows final : public Samples {
 public:
  TokenRows(const std::vector<EncodedText>& rows, std::vector<int32_t> EncodedText::* member,
            int32_t pad)
      : Samples({1}, {.lengths = lengths_of(rows), .pad = static_cast<double>(pad)}) {
    for (const EncodedText& row : rows) {
      starts_.push_back(std::ssize(values_));
      values_.insert(values_.end(), (row.*member).begin(), (row.*member).end());
    }
  }

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    auto* out = static_cast<int32_t*>(destination);
    for (const int64_t row : rows) {
      out = std::copy_n(values_.begin() + starts_[row], ragged()->lengths[row], out);
    }
  }

  uint64_t fingerprint() const override {
    return hash_bytes(bytes_of(values_), hash_bytes(bytes_of(starts_)));
  }

 private:
  static std::vector<int64_t> lengths_of(const std::vector<EncodedText>& rows) {
    std::vector<int64_t> lengths;
    lengths.reserve(rows.size());
    for (const EncodedText& row : rows) lengths.push_back(std::ssize(row.ids));
    return lengths;
  }

  std::vector<int64_t> starts_;
  std::vector<int32_t> values_;
};

void require_token_shape(const InputSpec& input) {
  if (input.dtype == DType::int32 && input.shape.size() == 1) return;
  throw input.mismatch("a tokenizer gives int32 [batch, time]", {},
                       R"(write {"shape": ["batch", "time"], "dtype": "int32"})");
}

/// 0 if there is no limit.
int64_t max_length_of(const InputSpec& input, const Tokenizer& tokenizer) {
  const Json& stated = input["max_length"];
  const Dim& dim = input.shape[0];
  if (stated.is_null()) return dim.fixed() ? dim.size : tokenizer.max_length();
  return dim.fixed() ? std::min(dim.size, stated.integer()) : stated.integer();
}

/// Tells of the rows that pass the test.
void note_rows(const ReadJob& job, const TextRows& rows, const std::vector<EncodedText>& encoded,
               std::string_view what, const auto& test) {
  const auto first = std::ranges::find_if(encoded, test);
  if (first == encoded.end()) return;
  job.note(fmt::format("{} of {} texts {}; the first is {}", std::ranges::count_if(encoded, test),
                       encoded.size(), what, rows.place_of(first - encoded.begin())));
}

void require_type_rows(const InputSpec& types, const TextRows& rows,
                       const std::vector<EncodedText>& encoded) {
  require_token_shape(types);
  for (size_t row = 0; row < encoded.size(); ++row) {
    const int32_t largest = std::ranges::max(encoded[row].type_ids);
    const std::string fault = types.fault(largest, 0);
    if (fault.empty()) continue;
    throw Error(Code::data_value,
                fmt::format("{}: the type id {} {}", rows.place_of(row), largest, fault),
                types.span);
  }
}

/// Without a byte order mark, and with each line ended by `\n`.
std::string plain_text(const std::filesystem::path& file) {
  const Bytes bytes = unpacked_text(file);
  std::string_view rest = bytes.view.substr(bytes.view.starts_with("\uFEFF") ? 3 : 0);
  std::string text;
  text.reserve(rest.size());
  for (size_t end = 0; (end = rest.find('\r')) != std::string_view::npos;) {
    text += rest.substr(0, end);
    rest.remove_prefix(end + 1);
    if (!rest.starts_with('\n')) text += '\n';
  }
  return text += rest;
}

const Tokenizer& sole_tokenizer(const ReadJob& job, const std::filesystem::path& file) {
  const auto& [first, own] = *job.tokenizers.begin();
  for (const auto& [input, other] : job.tokenizers) {
    if (other->text() == own->text()) continue;
    throw Error(fmt::format("`{}` and `{}` have different tokenizers, so they cannot share {}",
                            first, input, file.string()));
  }
  return own->tokenizer();
}

std::vector<int32_t> tokens_of_file(const Tokenizer& tokenizer, const std::filesystem::path& file) {
  const std::string text = plain_text(file);
  try {
    return tokenizer.encode_opening(text);
  } catch (const Error& error) {
    Diagnostics faults = error.diagnostics();
    faults[0].message.insert(0, file.string() + ": ");
    throw Error(std::move(faults));
  }
}

}  // namespace

void choose_tokenizers(ReadJob& job) {
  const Json& inputs = job.settings["inputs"];
  const bool trains = job.request->inherited != nullptr;
  const Tokenizers known = job.fitted ? job.fitted->tokenizers : Tokenizers();
  job.tokenizers = tokenizers_of(inputs, with_named_files(inputs, known, trains));
  for (const InputSpec& input : job.inputs) {
    for (const char* key : {"types_of", "max_length"}) {
      if (input[key].is_null() || text_input_of(job, input)) continue;
      // It may be a sound, which shows only once its source is read.
      if (input.dtype == DType::float32 && !input[key].is_text()) continue;
      const std::string& name = input[key].is_text() ? input[key].text() : input.name;
      throw Error(fmt::format("`{}` needs a `tokenizer` for `{}`", key, name), input[key].span);
    }
  }
}

const InputSpec* text_input_of(const ReadJob& job, const InputSpec& input) {
  if (!input["ngrams"].is_null()) return &input;
  const std::string& name = input["types_of"].is_text() ? input["types_of"].text() : input.name;
  const auto found = std::ranges::find(job.inputs, name, &InputSpec::name);
  return found != job.inputs.end() && job.tokenizers.contains(name) ? &*found : nullptr;
}

TokenSamples tokenize_rows(const ReadJob& job, const InputSpec& input, const TextRows& rows) {
  require_token_shape(input);
  const Tokenizer& tokenizer = job.tokenizers.at(input.name)->tokenizer();
  const int64_t max_length = max_length_of(input, tokenizer);
  std::vector<EncodedText> encoded = tokenizer.encode_all(rows.texts, rows.seconds, max_length,
                                                          job.request->threads, rows.place_of);
  note_rows(job, rows, encoded, fmt::format("were cut to {} tokens", max_length),
            &EncodedText::is_truncated);
  const auto is_empty = [](const EncodedText& row) { return row.ids.empty(); };
  note_rows(job, rows, encoded, "have no tokens, and get one of padding",
            [&](const EncodedText& row) {
              return is_empty(row) && !rows.texts[&row - encoded.data()].empty();
            });
  for (size_t row = 0; row < encoded.size(); ++row) {
    if (is_empty(encoded[row])) encoded[row] = {{tokenizer.padding_id()}, {0}};
    require_rows_for(input, tokenizer, encoded[row].ids, [&] { return rows.place_of(row); });
  }
  // Some tokenizers gained their padding token after the model was made.
  const int32_t pad = input.fault(tokenizer.padding_id(), 0).empty() ? tokenizer.padding_id() : 0;
  TokenSamples samples{std::make_shared<TokenRows>(encoded, &EncodedText::ids, pad)};
  for (const InputSpec& types : job.inputs) {
    if (!types.is_wanted || types["types_of"] != Json(input.name)) continue;
    require_type_rows(types, rows, encoded);
    samples.type_ids = std::make_shared<TokenRows>(encoded, &EncodedText::type_ids, 0);
  }
  return samples;
}

std::unique_ptr<SourceReader> read_text_tokens(const ReadJob& job,
                                               const std::filesystem::path& file) {
  const Tokenizer& tokenizer = sole_tokenizer(job, file);
  const auto ids = std::make_shared<const std::vector<int32_t>>(tokens_of_file(tokenizer, file));
  return read_stored_arrays(job, [&](const InputSpec& input) {
    const bool is_types = input["types_of"].is_text();
    const auto values = is_types ? std::make_shared<const std::vector<int32_t>>(ids->size()) : ids;
    require_rows_for(input, tokenizer, *values, [&] { return file.string(); });
    return StoredArray(file, {bytes_of(*values), values},
                       {Element::Kind::signed_integer, sizeof(int32_t)}, {std::ssize(*values)});
  });
}

void require_rows_for(const InputSpec& input, const Tokenizer& tokenizer,
                      std::span<const int32_t> ids, const std::function<std::string()>& place) {
  const std::optional<int64_t> count = input.index_count(0);
  const auto beyond = std::ranges::find_if(ids, [&](int32_t id) { return count && id >= *count; });
  if (beyond == ids.end()) return;
  throw Error(Code::data_value,
              fmt::format("{}: the token `{}` has the id {}, but `{}` takes ids from 0 to {}",
                          place(), tokenizer.token(*beyond), *beyond, input.name, *count - 1),
              input.span,
              fmt::format("name the model's own tokenizer, or give the model room for {} tokens",
                          tokenizer.size()));
}

}  // namespace dagweft
