#include <dagweft/data/sources/media_columns.hpp>

#include <dagweft/data/images/image_samples.hpp>
#include <dagweft/data/images/masks.hpp>
#include <dagweft/data/sound/sound_samples.hpp>
#include <dagweft/data/tables/media_folder.hpp>

namespace dagweft {
namespace {

class DecodedColumns final : public MediaColumns {
 public:
  explicit DecodedColumns(const ReadJob& job) : job_(job) {}

  void fit(const InputSpec& input, const DataTable& table, const TableColumn& column, Rows rows,
           FittedInput& learnt) override {
    if (learnt.columns[0].kind == FittedColumn::Kind::sound) {
      learnt.sample_rate = choose_sample_rate(job_, input, sounds_of(input, table, column));
      return;
    }
    const FittedInput& inherited = job_.inherited(input);
    if (!input["classes"].is_null()) learnt.classes = setting_texts(input["classes"]);
    learnt.mask = inherited.pixels ? inherited.mask
                                   : are_binary_masks(input, images_of(input, table, column),
                                                      job_.request->threads);
    if (input.is_target && are_masks_for(input, learnt) && !rows.empty())
      learnt.mask_style = mask_style_of(input, images_of(input, table, column));
  }

  SharedSamples samples(const InputSpec& input, const DataTable& table, const TableColumn& column,
                        const FittedInput& learnt, DimensionSizes& sizes) override {
    if (learnt.columns[0].kind == FittedColumn::Kind::sound)
      return sound_samples(job_, input, learnt, sounds_of(input, table, column), sizes);
    return image_samples(job_, input, learnt, images_of(input, table, column), sizes);
  }

 private:
  const std::vector<std::string>& images_of(const InputSpec& input, const DataTable& table,
                                            const TableColumn& column) {
    std::vector<std::string>& files = images_[input.name];
    if (!files.empty()) return files;
    files = media_files(table, column);
    require_whole_pictures(files, job_.request->threads);
    return files;
  }

  const Sounds& sounds_of(const InputSpec& input, const DataTable& table,
                          const TableColumn& column) {
    Sounds& sounds = sounds_[input.name];
    if (!sounds.files.empty()) return sounds;
    sounds.files = media_files(table, column);
    sounds.infos = measure_sounds(sounds.files, job_.request->threads);
    return sounds;
  }

  const ReadJob& job_;
  std::map<std::string, std::vector<std::string>> images_;
  std::map<std::string, Sounds> sounds_;
};

}  // namespace

std::unique_ptr<MediaColumns> media_columns(const ReadJob& job) {
  return std::make_unique<DecodedColumns>(job);
}

}  // namespace dagweft
