#include <dagweft/api/jobs/masks.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/images/mask_files.hpp>
#include <dagweft/data/sources/tiled_images.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/parallel.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// An output that has a class, or a yes or no, for each pixel.
struct Segmentation {
  size_t output;
  int64_t height;
  int64_t width;
  int64_t channels;  ///< 1 for yes or no.
  bool has_channels_last;
  float threshold;  ///< Above which one channel means yes.
  MaskStyle style;
  Decision decision;
  bool is_probability;

  int64_t classes() const { return std::max<int64_t>(channels, 2); }

  /// Turns one pixel's scores into those whose largest the decision chooses.
  void weigh(float* scores, int64_t pixel) const {
    // Under a binary loss, each column of pixels may have a pair of weights of its own.
    const int64_t first = channels == 1 ? 2 * pixel % std::ssize(decision.weights()) : 0;
    if (channels == 1 && is_probability) scores[0] = 1 - scores[1];
    for (int64_t label = 0; label < classes(); ++label) {
      scores[label] =
          static_cast<float>(decision.weighted(scores[label], first + label, is_probability));
    }
  }

  Tiling::Scores scores_of(const Array& batch, int64_t row) const {
    const int64_t pixels = height * width;
    const float* const given = &batch.floats()[row * pixels * channels];
    Tiling::Scores scores{height, width, classes(), std::vector(pixels * classes(), threshold)};
    float* const out = &scores.values[classes() - channels];
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        out[pixel * classes() + channel] =
            given[has_channels_last ? pixel * channels + channel : channel * pixels + pixel];
      }
      if (!decision.is_plain()) weigh(&scores.values[pixel * classes()], pixel);
    }
    return scores;
  }
};

std::optional<Segmentation> segmentation_of(const LoadedModel& loaded, size_t output,
                                            const Prediction& prediction) {
  if (!prediction.head) return std::nullopt;
  const Head& head = *prediction.head;
  const FittedInput& target = loaded.fitted()[head.target_input];
  if (head.task == Task::regression && !target.mask) return std::nullopt;
  const Graph& graph = loaded.network().graph;
  const int64_t channels = head.task == Task::classification ? width_of(graph, head) : 1;
  const bool is_last = channels > 1 && head.class_axis + 1 == graph.type(head.prediction).rank();
  Sizes shape = sizes_of(graph.type(graph.outputs[output].value).shape);
  if (shape.size() == 3 && channels == 1) shape.insert(shape.begin() + 1, 1);
  if (shape.size() != 4 || shape[is_last ? 3 : 1] != channels || channels > UINT16_MAX + 1)
    return std::nullopt;
  const bool has_logits = head.task == Task::binary && !prediction.is_probability;
  // Where training had no mask files, yes is white, so that it shows.
  const MaskStyle plain{.yes = channels == 1 ? UINT8_MAX : 1};
  return Segmentation{.output = output,
                      .height = shape[is_last ? 1 : 2],
                      .width = shape[is_last ? 2 : 3],
                      .channels = channels,
                      .has_channels_last = is_last,
                      .threshold = has_logits ? 0.0F : 0.5F,
                      .style = target.mask_style.value_or(plain),
                      .decision = prediction.decision,
                      .is_probability = prediction.is_probability};
}

std::vector<Segmentation> segmentations_of(const LoadedModel& loaded, const Predictor& predictor) {
  std::vector<Segmentation> found;
  for (size_t output = 0; output < predictor.predictions().size(); ++output) {
    if (const auto one = segmentation_of(loaded, output, predictor.predictions()[output]))
      found.push_back(*one);
  }
  if (!found.empty()) return found;
  throw Error(Code::usage, "the model makes no masks", {},
              "that takes an output whose loss gives each pixel a class, or a yes or no");
}

/// Each image's path with the ending `.png`: within the source if that is a folder, and else within
/// the deepest folder that holds them all.
std::vector<fs::path> mask_names(const TiledImages& tiled, const DataSource& source) {
  const auto full = [](const fs::path& path) { return absolute(path).lexically_normal(); };
  const fs::path given = source.directory / source.location.text();
  const bool is_within = is_directory(given) && !is_parquet(given);
  fs::path root = full(is_within ? given / "" : tiled.images[0].file).parent_path();
  for (const TiledImages::Image& image : tiled.images) {
    while (*full(image.file).lexically_relative(root).begin() == "..") root = root.parent_path();
  }
  std::vector<fs::path> names;
  std::map<fs::path, fs::path> owners;
  for (const TiledImages::Image& image : tiled.images) {
    names.push_back(full(image.file).lexically_relative(root).replace_extension(".png"));
    if (const auto [owner, is_new] = owners.emplace(names.back(), image.file); !is_new) {
      throw Error(Code::unsafe_output,
                  fmt::format("the masks of {} and of {} would both be {}", owner->second.string(),
                              image.file.string(), names.back().string()),
                  {}, "give each image one row, and a name of its own");
    }
  }
  return names;
}

void require_nothing_lost(const std::vector<fs::path>& folders, const std::vector<fs::path>& names,
                          const TiledImages& tiled, bool overwrite) {
  std::set<fs::path> replaced;
  for (const fs::path& folder : folders) {
    for (const fs::path& name : names) {
      std::error_code absent;
      const fs::path real = canonical(folder / name, absent);
      if (!absent) replaced.insert(real);
    }
  }
  if (replaced.empty()) return;
  for (const std::string& file : tiled.files_read) {
    if (!replaced.contains(fs::canonical(file))) continue;
    throw Error(Code::unsafe_output,
                fmt::format("`{}` is an input of this command, and would be lost", file), {},
                "write to another folder");
  }
  if (overwrite) return;
  throw Error(
      Code::unsafe_output, fmt::format("`{}` exists already", replaced.begin()->string()), {},
      fmt::format("write to another folder, or pass {} to replace it", vocabulary().overwrite));
}

/// Gathers one output's scores tile by tile, and writes the masks whose tiles have all come.
class MaskWriter {
 public:
  MaskWriter(Segmentation segmentation, const TiledImages& tiled,
             const std::vector<fs::path>& names, fs::path folder)
      : segmentation_(std::move(segmentation)),
        tiled_(tiled),
        names_(names),
        folder_(std::move(folder)) {}

  void add(const Batch& batch, const std::vector<OutputRows>& outputs, int threads) {
    std::vector<std::vector<Tiling::Scores>> whole;
    for (int64_t row = 0; row < batch.rows(); ++row) {
      tiles_.push_back(segmentation_.scores_of(outputs[segmentation_.output].values, row));
      if (std::ssize(tiles_) == tiled_.images[written_ + whole.size()].tiling.size())
        whole.push_back(std::exchange(tiles_, {}));
    }
    run_jobs(std::ssize(whole), threads, [&](int64_t at) { write(written_ + at, whole[at]); });
    written_ += whole.size();
  }

 private:
  void write(size_t index, const std::vector<Tiling::Scores>& tiles) const {
    const TiledImages::Image& image = tiled_.images[index];
    for (const Tiling::Scores& tile : tiles) {
      if (std::ranges::all_of(tile.values, [](float score) { return std::isfinite(score); }))
        continue;
      throw Error(Code::data,
                  fmt::format("the model's scores for {} are not finite", image.file.string()));
    }
    const fs::path file = folder_ / names_[index];
    std::error_code fault;  // Writing the file will report it.
    create_directories(file.parent_path(), fault);
    write_file(file, encode_mask(image.tiling.stitch(tiles), segmentation_.classes(),
                                 segmentation_.style));
  }

  Segmentation segmentation_;
  const TiledImages& tiled_;
  const std::vector<fs::path>& names_;
  fs::path folder_;
  size_t written_ = 0;
  std::vector<Tiling::Scores> tiles_;
};

}  // namespace

void write_masks(LoadedModel& loaded, const PredictionRequest& request, const fs::path& folder,
                 bool overwrite) {
  Predictor predictor(loaded);
  const std::vector<Segmentation> segmentations = segmentations_of(loaded, predictor);
  const DataRequest reading{.network = loaded.network(),
                            .targets = false,
                            .note = request.on_note,
                            .threads = request.threads};
  const TiledImages tiled = open_tiled_images(reading, request.source, loaded.fitted());
  const std::vector<fs::path> names = mask_names(tiled, request.source);
  std::vector<fs::path> folders;
  std::vector<MaskWriter> writers;
  for (const Segmentation& segmentation : segmentations) {
    const std::string& output = predictor.predictions()[segmentation.output].name;
    folders.push_back(segmentations.size() == 1 ? folder : folder / output);
    writers.emplace_back(segmentation, tiled, names, folders.back());
  }
  require_nothing_lost(folders, names, tiled, overwrite);
  predictor.predict(tiled.tiles, [&](const Batch& batch, const std::vector<OutputRows>& outputs) {
    for (MaskWriter& writer : writers) writer.add(batch, outputs, request.threads);
  });
}

}  // namespace dagweft
