#include <dagweft/data/forecast/calendar.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include <fmt/format.h>

namespace dagweft {
namespace {

double share_of_month(double days) {
  const double first = first_day_of(month_of(days));
  return (days - first) / (first_day_of(month_of(days) + 1) - first);
}

/// How many more days from Monday to Friday those months have than five in seven.
double extra_working_days(int64_t month, int64_t months) {
  const double first = first_day_of(month);
  // Whole weeks have just their share.
  const int64_t rest = std::llround(first_day_of(month + months) - first) % 7;
  double extra = 0;
  for (int64_t day = 0; day < rest; ++day)
    extra += ((weekday_of(first) - 1 + day) % 7 < 5) - 5.0 / 7;
  return extra;
}

}  // namespace

Calendar::Calendar(const Json& settings, const Frequency& frequency, int64_t season) {
  const std::vector<std::pair<std::string_view, double>> lengths = {
      {"year", 365.2425},
      {"month", 0},
      {"week", 7},
      {"day", 1},
      {"season", frequency.length() * static_cast<double>(season)}};
  for (const auto& [name, length] : lengths) {
    const Json& harmonics = settings[name];
    if (harmonics.is_null()) continue;
    if (frequency.has_dates() == (name == "season")) {
      throw Error(Code::model,
                  fmt::format("`{}` is for steps of {}", name,
                              frequency.has_dates() ? "plain numbers" : "dates"),
                  harmonics.span);
    }
    cycles_.push_back({length, harmonics.integer()});
    width_ += 2 * harmonics.integer();
  }
  if (settings["working_days"] != Json(true)) return;
  counted_months_ = frequency.months();
  if (counted_months_ == 0) {
    throw Error(Code::model, "`working_days` is for steps of months or quarters",
                settings["working_days"].span);
  }
  ++width_;
}

void Calendar::write(double time, float* features) const {
  for (const auto& [length, harmonics] : cycles_) {
    const double share = length == 0 ? share_of_month(time) : std::fmod(time, length) / length;
    const std::complex<double> turn = std::polar(1.0, 2 * std::numbers::pi * share);
    std::complex<double> wave = turn;
    for (int64_t harmonic = 0; harmonic < harmonics; ++harmonic, wave *= turn) {
      *features++ = static_cast<float>(wave.imag());
      *features++ = static_cast<float>(wave.real());
    }
  }
  if (counted_months_ > 0)
    *features = static_cast<float>(extra_working_days(month_of(time), counted_months_));
}

}  // namespace dagweft
