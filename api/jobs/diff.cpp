#include <dagweft/api/jobs/diff.hpp>

#include <dagweft/draw/difference.hpp>
#include <dagweft/draw/drawing_file.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {

std::string diff_models(const DiffRequest& request) {
  const std::string ending = drawing_ending(request.drawing);
  const auto network_of = [&](const std::filesystem::path& path) {
    const StoredModel model = open_model(path);
    if (!request.drawing.empty()) require_safe_output(request.drawing, ending, model);
    return build_network(model.document, build_options(model.facts.fitted, Mode::inference));
  };
  const Network before = network_of(request.before);
  const Network after = network_of(request.after);
  const ModelDifference difference = compare_models(before, after);
  if (!request.drawing.empty()) {
    write_file(request.drawing, drawing_in(ending, after, {.left_to_right = request.left_to_right},
                                           difference_overlay(before, after, difference)));
  }
  return to_text(difference);
}

}  // namespace dagweft
