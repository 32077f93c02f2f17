#pragma once

#include <dagweft/data/forecast/series_grid.hpp>

namespace dagweft {

/// The numbers that say where a step lies in the calendar, as an input's `calendar` asks for them.
class Calendar {
 public:
  /// Throws an Error if it asks plain numbers for what only dates have.
  Calendar(const Json& settings, const Frequency& frequency, int64_t season);

  int64_t width() const { return width_; }
  void write(double time, float* features) const;

 private:
  struct Cycle {
    double length;  ///< 0 for the month, whose length varies.
    int64_t harmonics;
  };

  std::vector<Cycle> cycles_;
  int64_t counted_months_ = 0;  ///< Whose working days are a feature.
  int64_t width_ = 0;
};

}  // namespace dagweft
