#include <dagweft/backend/tuning.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

struct Choice {
  std::string_view name;
  int64_t Tuning::* value;
  std::vector<int64_t> candidates;
};

const std::vector<Choice>& choices() {
  static const std::vector<Choice> all = {
      {"work_per_thread", &Tuning::work_per_thread, {200'000, 2'000'000, 20'000'000}},
      {"winograd_channels", &Tuning::winograd_channels, {8, 16, 32, 1 << 30}},
      {"recompute_normalized", &Tuning::recompute_normalized, {0, 1}},
      {"matrix_percent", &Tuning::matrix_percent, {25, 100, 1 << 20}},
      {"slice_percent", &Tuning::slice_percent, {25, 100, 400}},
      {"rows_per_weight", &Tuning::rows_per_weight, {256, 1024, 4096}},
      {"round_mb", &Tuning::round_mb, {}},
  };
  return all;
}

}  // namespace

Object to_json(const Tuning& tuning) {
  Object json;
  for (const Choice& choice : choices()) json.set(choice.name, tuning.*choice.value);
  return json;
}

Tuning tuning_from_json(const Json& json) {
  Tuning tuning;
  for (const Choice& choice : choices()) {
    const Json& stored = json[choice.name];
    if (stored.is_null()) continue;
    if (!stored.is_integer() || stored.integer() < 0 || stored.integer() > 1 << 30) {
      throw Error(Code::run, fmt::format("`{}` cannot be {}", choice.name, to_string(stored)),
                  stored.span);
    }
    tuning.*choice.value = stored.integer();
  }
  return tuning;
}

Tuning tune(const std::function<double(const Tuning&)>& seconds) {
  // On a busy machine any candidate can win once by noise, so it must win twice, each time against
  // a new timing of the best.
  const auto wins = [&](const Tuning& candidate, const Tuning& best) {
    return seconds(candidate) < 0.98 * seconds(best);
  };
  Tuning best;
  for (const Choice& choice : choices()) {
    for (const int64_t value : choice.candidates) {
      Tuning candidate = best;
      candidate.*choice.value = value;
      if (value != Tuning().*choice.value && wins(candidate, best) && wins(candidate, best))
        best = candidate;
    }
  }
  return best;
}

}  // namespace dagweft
