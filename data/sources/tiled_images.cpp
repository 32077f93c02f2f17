#include <dagweft/data/sources/tiled_images.hpp>

#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/decoded_files.hpp>
#include <dagweft/data/images/image_samples.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/sources/media_columns.hpp>
#include <dagweft/data/sources/source_kind.hpp>
#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/tables/column_values.hpp>
#include <dagweft/data/tables/media_folder.hpp>

namespace dagweft {
namespace {

constexpr int64_t max_tiles = 10'000;

/// An input that is no image is the same for all tiles of a row.
class RepeatedSamples final : public DerivedSamples {
 public:
  RepeatedSamples(const SharedSamples& samples, std::vector<int64_t> rows)
      : DerivedSamples(samples->shape(), samples), rows_(std::move(rows)) {}

  void read(Rows tiles, void* destination, AugmentationKey key) const override {
    std::vector<int64_t> rows;
    for (const int64_t tile : tiles) rows.push_back(rows_[tile]);
    inner().read(rows, destination, key);
  }

 private:
  std::vector<int64_t> rows_;
};

struct ImageInput {
  const InputSpec& spec;
  std::vector<std::string> files;
};

std::vector<ImageInput> image_inputs(const ReadJob& job, DataTable& table) {
  const ColumnChoice choice(job, table);
  std::vector<ImageInput> inputs;
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted || input.shape.size() < 2) continue;
    const TableColumn& column = *choice.of(input)[0];
    if (survey_column(column).kind() == FittedColumn::Kind::image)
      inputs.push_back({input, media_files(table, column)});
  }
  if (!inputs.empty()) return inputs;
  throw Error(fmt::format("the model reads no image files from {}", table.name));
}

std::vector<TiledImages::Image> tilings_of(const ImageInput& input, const Sizes& shape,
                                           int threads) {
  std::vector<std::pair<int64_t, int64_t>> sizes(input.files.size());
  check_each_file(std::ssize(sizes), "images", image_formats, threads, [&](int64_t row) {
    const Picture picture = decode_picture(input.files[row]);
    sizes[row] = {picture.height, picture.width};
  });
  std::vector<TiledImages::Image> images;
  for (const auto& [height, width] : sizes) {
    const std::string& file = input.files[images.size()];
    images.push_back({file, {height, width, seen_region(input.spec, shape, height, width)}});
    if (images.back().tiling.size() <= max_tiles) continue;
    throw Error(
        fmt::format("{} is {} by {}, which is more than the limit of {} times what `{}` sees", file,
                    width, height, max_tiles, input.spec.name));
  }
  return images;
}

}  // namespace

TiledImages open_tiled_images(const DataRequest& request, const DataSource& source,
                              Fitted fitted) try {
  const Fitted known = fitted;
  const ReadJob job = read_job(request, &known);
  const SourceKind kind = source_kind(source, job.inputs);
  if ((kind != SourceKind::media && kind != SourceKind::table) ||
      job.settings["window"].is_object())
    throw Error("masks are made only of image files, in a folder or named by a table");
  DataTable table = open_table(job, kind, source);
  OpenSource whole(
      job, [&](const ReadJob& own) { return table_reader(own, table, media_columns(own)); });
  whole.fit({}, fitted);
  Dataset::Contents contents = whole.contents(fitted);
  const std::vector<ImageInput> inputs = image_inputs(job, table);
  std::vector<TiledImages::Image> images =
      tilings_of(inputs[0], contents.inputs[inputs[0].spec.name]->shape(), request.threads);

  std::vector<int64_t> rows;
  std::vector<TilePlace> placements;
  for (int64_t row = 0; row < std::ssize(images); ++row) {
    for (int64_t tile = 0; tile < images[row].tiling.size(); ++tile) {
      rows.push_back(row);
      placements.push_back(images[row].tiling.placement(tile));
    }
  }
  contents.ids.clear();
  for (auto& [name, samples] : contents.inputs)
    samples = std::make_shared<RepeatedSamples>(samples, rows);
  std::vector<std::string> files_read;
  for (const ImageInput& input : inputs) {
    files_read.insert(files_read.end(), input.files.begin(), input.files.end());
    std::vector<std::string> files;
    files.reserve(rows.size());
    for (const int64_t row : rows) files.push_back(input.files[row]);
    const FittedInput& learnt = fitted[input.spec.name];
    SharedSamples& samples = contents.inputs[input.spec.name];
    samples =
        scaled(image_tiles(input.spec, learnt, samples->shape(), std::move(files), placements),
               learnt.scaling);
  }
  std::iota(rows.begin(), rows.end(), 0);
  return {std::move(images), {std::move(contents), std::move(rows)}, std::move(files_read)};
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
