#include <dagweft/data/source_reader.hpp>

#include <algorithm>

#include <dagweft/data/text/text_inputs.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

void set_measures_apart(ReadJob& job) {
  const auto is_measure = [](const InputSpec& input) { return !input.described_input().empty(); };
  std::ranges::copy_if(job.inputs, std::back_inserter(job.measures), is_measure);
  std::erase_if(job.inputs, is_measure);
  for (const InputSpec& measure : job.measures) {
    if (!measure.is_wanted) continue;
    const auto described =
        std::ranges::find(job.inputs, measure.described_input(), &InputSpec::name);
    if (described == job.inputs.end()) {
      throw Error(Code::model, "`" + measure.name + "` describes an input that has no samples",
                  measure.span);
    }
    described->is_wanted = true;
  }
}

}  // namespace

ReadJob read_job(const DataRequest& request, const Fitted* fitted) {
  const Object& settings = request.network.data;
  const int64_t cache_mb = settings["cache_mb"].is_null() ? 0 : settings["cache_mb"].integer();
  ReadJob job{.inputs = input_specs(request.network, request.targets),
              .settings = settings,
              .request = &request,
              .fitted = fitted,
              .cache_room = std::make_shared<std::atomic<int64_t>>(cache_mb << 20)};
  set_measures_apart(job);
  choose_tokenizers(job);
  if (std::ranges::none_of(job.inputs, &InputSpec::is_wanted)) {
    throw Error("the model uses no input, so there is no data to read for it", {},
                "a GAN or a VAE gives its samples by `sample`");
  }
  return job;
}

std::vector<double> SourceReader::groups_in(const Json& column) {
  throw Error(Code::data_mismatch, "`split` needs a table's column, and " + name() + " has none",
              column.span);
}

std::filesystem::path resolve_path(const std::filesystem::path& directory, const Json& setting) {
  std::filesystem::path path =
      directory == "." ? std::filesystem::path(setting.text()) : directory / setting.text();
  if (setting.text().empty()) throw Error("the path is empty", setting.span);
  std::error_code code;
  if (std::filesystem::exists(std::filesystem::status(path, code))) return path;
  Diagnostics faults = unreadable_file(path, code.value(), setting.span).diagnostics();
  if (std::filesystem::exists(setting.text(), code)) {
    faults[0].help = "a path in a model is relative to the model's file, not to the current folder";
  }
  throw Error(std::move(faults));
}

}  // namespace dagweft
