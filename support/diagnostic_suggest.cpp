// What a user meant by a word that means nothing.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr size_t longest_compared = 64;

/// Other libraries' words, in `plain_spelling`, and ours.
constexpr std::pair<std::string_view, std::string_view> foreign_words[] = {
    {"args", "inputs"},
    {"averagepooling1d", "avg_pool1d"},
    {"averagepooling2d", "avg_pool2d"},
    {"axes", "dim"},
    {"axes", "dims"},
    {"axis", "dim"},
    {"batchnormalization", "batch_norm"},
    {"binarycrossentropy", "binary_cross_entropy_with_logits"},
    {"bcewithlogitsloss", "binary_cross_entropy_with_logits"},
    {"boolean", "bool"},
    {"cat", "concat"},
    {"categoricalcrossentropy", "cross_entropy"},
    {"concatenate", "concat"},
    {"conv", "conv2d"},
    {"conv2dtranspose", "conv_transpose2d"},
    {"crossentropyloss", "cross_entropy"},
    {"dense", "linear"},
    {"dilationrate", "dilation"},
    {"divide", "div"},
    {"double", "float32"},
    {"epsilon", "eps"},
    {"filters", "out_channels"},
    {"float16", "float32"},
    {"globalaveragepooling2d", "adaptive_avg_pool2d"},
    {"inputdim", "num_embeddings"},
    {"int", "int32"},
    {"int64", "int32"},
    {"kernel", "kernel_size"},
    {"layernormalization", "layer_norm"},
    {"layers", "nodes"},
    {"learningrate", "lr"},
    {"long", "int32"},
    {"max", "amax"},
    {"maxpooling1d", "max_pool1d"},
    {"maxpooling2d", "max_pool2d"},
    {"meansquarederror", "mse_loss"},
    {"min", "amin"},
    {"mse", "mse_loss"},
    {"multiply", "mul"},
    {"outputdim", "embedding_dim"},
    {"poolsize", "kernel_size"},
    {"rate", "p"},
    {"simplernn", "rnn"},
    {"sparsecategoricalcrossentropy", "cross_entropy"},
    {"subtract", "sub"},
    {"swish", "silu"},
    {"targetshape", "shape"},
    {"type", "dtype"},
    {"type", "op"},
    {"units", "hidden_size"},
    {"units", "out_features"},
    {"upsample", "interpolate"},
    {"upsampling2d", "interpolate"},
    {"usebias", "bias"},
    {"view", "reshape"},
};

/// `MaxPool2d`, `max-pool2d` and `max_pool2d` are one word.
std::string plain_spelling(std::string_view word) {
  std::string plain;
  for (const char letter : word) {
    if (letter == '_' || letter == '-' || letter == ' ') continue;
    plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return plain;
}

/// Insertions, deletions, changes and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<size_t, longest_compared + 1> older{};
  std::array<size_t, longest_compared + 1> above{};
  std::array<size_t, longest_compared + 1> row{};
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older = above;
    above = row;
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row[b.size()];
}

}  // namespace

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string plain = plain_spelling(word);
  if (plain.size() > longest_compared) return {};
  for (const auto& [theirs, ours] : foreign_words) {
    if (theirs == plain && std::ranges::count(candidates, ours) > 0) return ours;
  }
  std::string_view best;
  size_t least = (plain.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    const std::string other = plain_spelling(candidate);
    const size_t gap = std::max(plain.size(), other.size()) - std::min(plain.size(), other.size());
    if (gap >= least || other.size() > longest_compared) continue;
    if (const size_t distance = edit_distance(plain, other); distance < least) {
      best = candidate;
      least = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string_view meant = nearest(word, candidates);
  return meant.empty() ? "" : fmt::format("did you mean `{}`?", meant);
}

}  // namespace dagweft
