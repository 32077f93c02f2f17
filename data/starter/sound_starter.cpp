#include <dagweft/data/starter/sound_starter.hpp>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/sound/clip.hpp>

namespace dagweft {

SoundPlan plan_sounds(const std::vector<SoundInfo>& sounds) {
  constexpr int64_t speech_rate = 16'000;
  constexpr int64_t fastest_audible_rate = 96'000;
  constexpr int64_t most_hops = 6'000;
  constexpr int64_t hops_in_a_batch = 48'000;
  SoundPlan plan{.rate = commonest_rate(sounds)};
  // A higher rate than that is chosen only for ultrasound, which must be kept.
  if (plan.rate <= fastest_audible_rate) plan.rate = std::min(plan.rate, speech_rate);
  // Frames of 25 ms every 10 ms, as is usual for speech.
  plan.hop = std::clamp<int64_t>(plan.rate / 100, 64, 160);
  plan.frame = plan.hop * 5 / 2;
  const auto frames = [&](const SoundInfo& sound) { return frames_at(sound, plan.rate); };
  const auto [shortest, longest] = std::ranges::minmax(sounds, {}, frames);
  const int64_t hops = frames(longest) / plan.hop + 1;
  if (hops > most_hops) plan.max_length = most_hops * plan.hop;
  plan.batch_size = std::min<int64_t>(hops_in_a_batch / std::min(hops, most_hops), 32);
  const auto seconds = [](const SoundInfo& sound) {
    return static_cast<double>(sound.frames) / static_cast<double>(sound.rate);
  };
  plan.summary = fmt::format("sounds of {:.2f} to {:.2f} s, in one channel at {} Hz",
                             seconds(shortest), seconds(longest), plan.rate);
  if (plan.max_length > 0)
    plan.summary += fmt::format("; only the first {} s count", plan.max_length / plan.rate);
  return plan;
}

Object sound_stage() {
  using List = Json::List;
  const List nodes = {Object{{"op", "mul"}, {"inputs", List{"x", "heard"}}},
                      Object{{"name", "conv"},
                             {"op", "conv1d"},
                             {"out_channels", "$channels"},
                             {"kernel_size", 5},
                             {"dilation", "$dilation"},
                             {"padding", "same"},
                             {"bias", false}},
                      Object{{"name", "norm"}, {"op", "batch_norm"}}, Object{{"op", "relu"}}};
  return {{"vars", Object{{"channels", 64}, {"dilation", 1}}},
          {"inputs", List{"x", "heard"}},
          {"nodes", nodes}};
}

Json::List sound_trunk(const SoundPlan& plan) {
  using List = Json::List;
  // The mask, with a value for each frame.
  List nodes = {Object{{"name", "heard"},
                       {"op", "max_pool1d"},
                       {"inputs", List{"mask"}},
                       {"kernel_size", 2},
                       {"stride", "$hop"},
                       {"padding", 1}},
                // Resampling dims what lies above `f_max`, so a file's own rate would show there.
                Object{{"name", "mel"},
                       {"op", "mel_spectrogram"},
                       {"inputs", List{"sound"}},
                       {"sample_rate", plan.rate},
                       {"n_fft", plan.frame},
                       {"hop_length", "$hop"},
                       {"n_mels", 40},
                       {"f_max", std::max<int64_t>(1, plan.rate * 9 / 20)},
                       {"pad_mode", "constant"}},
                Object{{"op", "amplitude_to_db"}},
                // Below this, files differ by their formats' rounding.
                Object{{"op", "clamp"}, {"min", -60}},
                Object{{"name", "norm"}, {"op", "batch_norm"}}};
  std::string last = "norm";
  for (int number = 1; number <= 4; ++number) {
    const std::string before = std::exchange(last, fmt::format("stage{}", number));
    nodes.emplace_back(Object{{"name", last},
                              {"op", "stage"},
                              {"inputs", List{before, "heard"}},
                              {"channels", "$width"},
                              {"dilation", 1 << (number - 1)}});
  }
  nodes.insert(nodes.end(), {Object{{"op", "mul"}, {"inputs", List{last, "heard"}}},
                             Object{{"op", "amax"}, {"dim", 2}},
                             Object{{"name", "trunk"}, {"op", "dropout"}, {"p", 0.2}}});
  return nodes;
}

}  // namespace dagweft
