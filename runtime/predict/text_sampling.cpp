#include <dagweft/runtime/predict/text_sampling.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/data/allowed_sizes.hpp>
#include <dagweft/data/text/text_inputs.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

using TokenIds = std::vector<int32_t>;

int32_t draw_token(std::span<const float> logits, double temperature, double uniform) {
  const float largest = std::ranges::max(logits);
  std::vector<double> totals;
  double total = 0;
  for (const float logit : logits)
    totals.push_back(total += std::exp((logit - largest) / temperature));
  if (!std::isfinite(total)) throw Error(Code::non_finite, "the model's logits are not finite");
  return static_cast<int32_t>(std::ranges::upper_bound(totals, uniform * total) - totals.begin());
}

Error no_language_model() {
  return {Code::unsuited_model,
          "this model does not predict the next token of a text",
          {},
          "it needs one input of int32 [batch, time], and logits of [batch, time, tokens] or "
          "[batch, tokens]; without a `tokenizer`, the tokens are the 256 bytes"};
}

/// The one input that is neither a target nor made from another.
InputSpec token_input_of(const ReadJob& job) {
  std::vector<InputSpec> inputs = job.inputs;
  std::erase_if(inputs, [](const InputSpec& input) {
    return !input.is_wanted || input.is_target || input["types_of"].is_text();
  });
  if (inputs.size() != 1 || inputs[0].dtype != DType::int32 || inputs[0].shape.size() != 1) {
    throw no_language_model();
  }
  return inputs[0];
}

/// A model that gives the logits of the token after some others.
class LanguageModel {
 public:
  LanguageModel(LoadedModel& loaded, InputSpec input) : loaded_(loaded), input_(std::move(input)) {
    const Graph& graph = loaded.network().graph;
    const TensorType& logits = graph.type(graph.outputs.at(0).value);
    predicts_each_ = logits.rank() == 3 && logits.shape[1] == time();
    if (logits.dtype != DType::float32 || (!predicts_each_ && logits.rank() != 2)) {
      throw no_language_model();
    }
    classes_ = logits.shape.back().size;
    window_ = time().size;
    if (time().fixed()) return;
    for (const Json* stated : {&input_["max_length"], &loaded.network().data["window"]["length"]}) {
      if (stated->is_integer()) window_ = stated->integer();
    }
  }

  const InputSpec& input() const { return input_; }
  int64_t classes() const { return classes_; }

  /// A model that sees only whole windows is shown `filler` before too few tokens.
  std::vector<float> logits_after(std::span<const int32_t> tokens, int32_t filler) {
    tokens = tokens.last(std::min(window_, std::ssize(tokens)));
    TokenIds ids(predicts_each_ ? 0 : window_ - tokens.size(), filler);
    ids.insert(ids.end(), tokens.begin(), tokens.end());
    compile_for(std::ssize(ids));
    const Arrays results = program_->run(feed_of(ids));
    const auto logits = results.at(program_->outputs()[0].name)
                            .floats()
                            .subspan(predicts_each_ ? (ids.size() - 1) * classes_ : 0, classes_);
    return {logits.begin(), logits.end()};
  }

 private:
  const Dim& time() const { return input_.shape[0]; }

  /// A free length grows in steps, so that a short text costs little and few programs are compiled.
  void compile_for(int64_t length) {
    constexpr int64_t step = 16;
    if (length <= compiled_length_) return;
    DimensionSizes sizes;
    compiled_length_ = window_;
    if (!time().fixed()) {
      sizes[time().name()] = compiled_length_ =
          AllowedSizes(loaded_.network(), time().name())
              .at_least(length, std::min(window_, length + step));
    }
    const Network network = loaded_.build(Mode::inference, 1, sizes);
    program_ = loaded_.compile(forward_step(network.graph, {network.graph.outputs.at(0)}));
  }

  /// Zeros follow the ids. No logit before them may depend on them, as it is of the next token.
  Arrays feed_of(const TokenIds& ids) const {
    Arrays feed;
    for (const Port& port : program_->inputs()) {
      const Json& settings = loaded_.network().data["inputs"][port.name];
      Array array(sizes_of(port.type.shape), port.type.dtype);
      for (int64_t at = 0; at < std::min(std::ssize(ids), array.size()); ++at) {
        if (port.name == input_.name) array.set(at, ids[at]);
        if (settings["mask_of"].is_text()) array.set(at, 1);
        if (settings["length_of"].is_text()) array.set(at, static_cast<double>(ids.size()));
      }
      feed.emplace(port.name, std::move(array));
    }
    return feed;
  }

  LoadedModel& loaded_;
  InputSpec input_;
  bool predicts_each_ = false;
  int64_t classes_ = 0;
  int64_t window_ = 0;
  int64_t compiled_length_ = 0;
  std::unique_ptr<Program> program_;
};

/// Appends up to `count` tokens. `tokenizer` is null for bytes.
void go_on(LanguageModel& model, const TextSampling& sampling, int64_t count,
           const Tokenizer* tokenizer, TokenIds& ids) {
  for (int64_t made = 0; made < count; ++made) {
    std::vector<float> logits = model.logits_after(ids, tokenizer ? tokenizer->padding_id() : '\n');
    // A model may have more rows than there are tokens, to make their number round.
    if (tokenizer) logits.resize(std::min<size_t>(logits.size(), tokenizer->size()));
    const int32_t id = draw_token(logits, sampling.temperature,
                                  random_uniform(derive_key(sampling.seed, made), 0));
    if (tokenizer && tokenizer->is_control(id)) return;
    ids.push_back(id);
  }
}

std::string sample_bytes(LanguageModel& model, const TextSampling& sampling) {
  if (model.classes() > 256) throw no_language_model();
  TokenIds ids;
  for (const unsigned char byte : sampling.prompt.empty() ? "\n" : sampling.prompt)
    ids.push_back(byte);
  const auto start = std::ssize(ids);
  go_on(model, sampling, sampling.length > 0 ? sampling.length : 400, nullptr, ids);
  return {ids.begin() + start, ids.end()};
}

std::string sample_tokens(LanguageModel& model, const TextSampling& sampling,
                          const Tokenizer& tokenizer) {
  // This tells a classifier from a language model, which may lack only some added tokens.
  if (2 * model.classes() < tokenizer.size()) throw no_language_model();
  TokenIds ids = tokenizer.encode_opening(sampling.prompt);
  if (ids.empty()) ids = tokenizer.encode_opening("\n");
  if (ids.empty()) ids = {tokenizer.padding_id()};
  require_rows_for(model.input(), tokenizer, ids, [] { return "the prompt"; });
  // Whether a token starts with a space can depend on those before it.
  const std::string prompt = tokenizer.decode(ids);
  go_on(model, sampling, sampling.length > 0 ? sampling.length : 100, &tokenizer, ids);
  const std::string whole = tokenizer.decode(ids);
  size_t start = std::ranges::mismatch(whole, prompt).in1 - whole.begin();
  while (start > 0 && !starts_character(whole[start])) --start;
  return whole.substr(start);
}

}  // namespace

std::string sample_text(LoadedModel& loaded, const TextSampling& sampling) {
  const DataRequest request{.network = loaded.network(), .targets = false};
  const ReadJob job = read_job(request, &loaded.fitted());
  LanguageModel model(loaded, token_input_of(job));
  const auto file = job.tokenizers.find(model.input().name);
  if (file == job.tokenizers.end()) return sample_bytes(model, sampling);
  return sample_tokens(model, sampling, file->second->tokenizer());
}

}  // namespace dagweft
