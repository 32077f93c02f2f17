#include <dagweft/data/labels.hpp>

#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

Error unfit_for_loss(const InputSpec& input, const std::string& place, double value,
                     bool is_scaled) {
  std::string help = input.is_yes_or_no() ? "write no as 0 and yes as 1, or for more than two "
                                            "classes use `cross_entropy` and an int32 label"
                                          : "give the probability of each class";
  if (is_scaled)
    help = fmt::format("that is after scaling, so do not standardize `{}`", input.name);
  if (input.loss_of_shares->traits.loss == LossKind::regression && !input.standardized()) {
    return Error(Code::data_value,
                 fmt::format("{}: `{}` is negative, which `{}` cannot score", place, input.name,
                             input.loss_of_shares->name),
                 input.span, "for amounts that may be negative, use `mse_loss`");
  }
  return Error(Code::data_value,
               fmt::format("{}: `{}` is {:.6g}, but `{}` needs a target {}", place, input.name,
                           value, input.loss_of_shares->name,
                           input.is_yes_or_no() ? "from 0 to 1" : "of 0 or more"),
               input.span, help);
}

/// Samples give a bool as an int32.
DType sample_dtype(DType dtype) { return std::max(dtype, DType::int32); }

}  // namespace

void check_against_loss(const InputSpec& input, const FittedInput& fitted, const Samples& samples,
                        const SourceReader& reader) {
  constexpr double rounding = 1e-5;
  if (!input.loss_of_shares || (fitted.pixels && fitted.scaling.empty())) return;
  const double most = input.is_yes_or_no() ? 1 + rounding : INFINITY;
  const int64_t run = std::max<int64_t>(1, 8192 / samples.size());
  Array values({run * samples.size()}, sample_dtype(input.dtype));
  for (int64_t first = 0; first < reader.rows(); first += run) {
    std::vector<int64_t> rows(std::min(run, reader.rows() - first));
    std::iota(rows.begin(), rows.end(), first);
    samples.read(rows, values.bytes().data(), {});
    for (int64_t at = 0; const int64_t row : rows) {
      for (const int64_t end = at + samples.size_of_row(row); at < end; ++at) {
        if (values.at(at) >= -rounding && values.at(at) <= most) continue;
        throw unfit_for_loss(input, reader.place_of(row), values.at(at), !fitted.scaling.empty());
      }
    }
  }
}

std::vector<int64_t> count_classes(const InputSpec& input, const FittedInput& fitted,
                                   const Samples& labels, Rows rows) {
  const int64_t classes = input.index_count(0).value_or(std::ssize(fitted.classes));
  if (!input.is_target || labels.size() != 1 || classes == 0) return {};
  Array values({std::ssize(rows)}, sample_dtype(input.dtype));
  labels.read(rows, values.bytes().data(), {});
  std::vector<int64_t> counts(classes);
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    const double label = values.at(row);
    if (label >= 0 && label < static_cast<double>(classes)) ++counts[static_cast<size_t>(label)];
  }
  return counts;
}

}  // namespace dagweft
