#include <dagweft/api/jobs/format.hpp>

#include <fmt/format.h>

#include <dagweft/ir/model/format.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

std::string readable_layout_of(const Json& parsed) {
  std::string text = format_model_as_written(parsed);
  if (text.size() <= max_json_bytes) return text;
  throw Error(Code::file, fmt::format("laid out, `{}` would be over the limit of {} MiB",
                                      parsed.span.source->name, max_json_bytes >> 20));
}

}  // namespace

std::string formatted_text(Source source) {
  return readable_layout_of(parse_json(std::move(source)));
}

bool format_file(const std::filesystem::path& model, bool check_only) {
  const std::filesystem::path file = has_run_facts(model) ? model / run_files::model : model;
  const Json parsed = load_document(file).root;
  const std::string text = readable_layout_of(parsed);
  // The size tells of a byte order mark, which the reader drops.
  if (std::error_code unknown;
      text == parsed.span.source->text && text.size() == file_size(file, unknown))
    return false;
  if (!check_only) write_file(file, text);
  return true;
}

}  // namespace dagweft
