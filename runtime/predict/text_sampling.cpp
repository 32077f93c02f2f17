#include <dagweft/runtime/predict/text_sampling.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

constexpr int64_t byte_values = 256;

char draw_byte(std::span<const float> logits, double temperature, double uniform) {
  const float largest = std::ranges::max(logits);
  std::vector<double> totals;
  double total = 0;
  for (const float logit : logits)
    totals.push_back(total += std::exp((logit - largest) / temperature));
  if (!std::isfinite(total)) throw Error(Code::non_finite, "the model's logits are not finite");
  return static_cast<char>(std::ranges::upper_bound(totals, uniform * total) - totals.begin());
}

void require_byte_model(const Program& program) {
  const std::vector<Port>& inputs = program.inputs();
  const TensorType& logits = program.outputs()[0].type;
  const bool reads_bytes =
      inputs.size() == 1 && inputs[0].type.dtype == DType::int32 && inputs[0].type.rank() == 2;
  const bool has_rows = logits.rank() == 2 || (reads_bytes && logits.rank() == 3 &&
                                               logits.shape[1] == inputs[0].type.shape[1]);
  if (reads_bytes && has_rows && logits.dtype == DType::float32 &&
      logits.shape.back().size <= byte_values)
    return;
  throw Error(Code::unsuited_model, "this model does not predict the next byte of a text", {},
              "it needs one input of int32 [batch, time], and logits of [batch, time, 256] or "
              "[batch, 256]");
}

}  // namespace

std::string sample_text(LoadedModel& loaded, const TextSampling& sampling) {
  const Network network = loaded.build(Mode::inference, 1);
  const auto program = loaded.compile(forward_step(network.graph, {network.graph.outputs.at(0)}));
  require_byte_model(*program);
  const Port& input = program->inputs()[0];
  const Port& output = program->outputs()[0];
  const int64_t window = input.type.shape[1].size;
  const int64_t classes = output.type.shape.back().size;
  const bool predicts_each = output.type.rank() == 3;

  std::string text = sampling.prompt.empty() ? "\n" : sampling.prompt;
  // A model that sees only whole windows is shown line breaks before a short prompt.
  if (!predicts_each) text.insert(0, window, '\n');
  const size_t start = text.size();
  for (int64_t made = 0; made < sampling.length; ++made) {
    const int64_t count = std::min(window, std::ssize(text));
    Array bytes({1, window}, DType::int32);
    std::transform(text.end() - count, text.end(), bytes.ints().begin(),
                   [](unsigned char byte) { return byte; });
    const Arrays results = program->run({{input.name, bytes}});
    const auto logits = results.at(output.name)
                            .floats()
                            .subspan(predicts_each ? (count - 1) * classes : 0, classes);
    text +=
        draw_byte(logits, sampling.temperature, random_uniform(derive_key(sampling.seed, made), 0));
  }
  return text.substr(start);
}

}  // namespace dagweft
