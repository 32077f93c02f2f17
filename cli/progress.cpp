#include <dagweft/cli/progress.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <utility>

#include <dagweft/cli/print.hpp>
#include <dagweft/support/terminal_text.hpp>

namespace dagweft::cli {
namespace {

constexpr std::chrono::seconds plain_line_interval(30);
constexpr int64_t max_bar_cells = 24;

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

int64_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole >= 3600) return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return seconds < 0.9995 ? fmt::format("{:.3g}ms", seconds * 1e3)
                          : fmt::format("{:.1f}s", seconds);
}

std::string epoch_label(const std::string& part, int64_t epoch, int64_t epochs) {
  return fmt::format("{}{}epoch {:>{}}/{}", part, part.empty() ? "" : "  ", epoch,
                     std::to_string(epochs).size(), epochs);
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : on_terminal_(isatty(STDERR_FILENO) == 1 && environment_value("TERM") != "dumb"),
      in_colour_(environment_value("NO_COLOR").empty()) {}

std::string ProgressDisplay::status(const TrainingProgress& progress) const {
  const auto done = static_cast<double>(progress.batches_done - first_batch_);
  if (done == 0) return {};
  const double batch_seconds = std::chrono::duration<double>(Clock::now() - start_).count() / done;
  const double batch_rows = static_cast<double>(progress.rows_per_epoch) /
                            static_cast<double>(progress.batches_per_epoch);
  const auto left = static_cast<double>(progress.batches - progress.batches_done);
  const std::string loss =
      progress.loss ? fmt::format("loss {}  ", figure_text(*progress.loss)) : "";
  return fmt::format("{}{}rows/s  {} left", loss, with_prefix(batch_rows / batch_seconds),
                     duration_text(std::max(1.0, left * batch_seconds)));
}

void ProgressDisplay::show_progress(const TrainingProgress& progress) {
  if (epochs_ == 0 || progress.part_name != part_) {
    part_ = progress.part_name;
    epochs_ = progress.epochs;
    first_batch_ = progress.batches_done;
    start_ = epoch_start_ = last_line_ = Clock::now();
  }
  const std::string label = epoch_label(part_, progress.epoch, epochs_);
  const double share = static_cast<double>(progress.batches_done_in_epoch) /
                       static_cast<double>(progress.batches_per_epoch);
  if (on_terminal_) return draw_bar(share, label, status(progress));
  if (Clock::now() - last_line_ < plain_line_interval) return;
  std::cerr << fmt::format("{}  {:.0f}%  {}\n", label, 100 * share, status(progress));
  last_line_ = Clock::now();
}

// A line that wrapped could not be drawn over, so the bar shrinks and then the text is cut.
void ProgressDisplay::draw_bar(double share, const std::string& label, const std::string& status) {
  const int64_t room = terminal_columns() - 1;
  const int64_t cells = std::min(max_bar_cells, room - std::ssize(label) - std::ssize(status) - 4);
  std::string line = (label + "  " + status).substr(0, room);
  size_t width = line.size();
  if (cells > 0) {
    const std::string done(static_cast<size_t>(share * static_cast<double>(cells)), '=');
    line = fmt::format("{} [{}{}] {}", label, in_colour_ ? "\x1b[32m" + done + "\x1b[0m" : done,
                       std::string(cells - done.size(), ' '), status);
    width += cells + 2;
  }
  std::cerr << '\r' + line + std::string(std::max(bar_width_, width) - width, ' ');
  bar_width_ = width;
}

void ProgressDisplay::erase_bar() {
  if (bar_width_ > 0) std::cerr << '\r' + std::string(bar_width_, ' ') + '\r';
  bar_width_ = 0;
}

void ProgressDisplay::show_epoch(const Object& record) {
  std::string line = epoch_label(part_, record["epoch"].integer(), epochs_);
  for (const Member& figure : figures_of(record)) {
    if (figure.key == "part") continue;
    line += fmt::format("  {} {}", printable(figure.key), figure_text(figure.value));
  }
  last_line_ = Clock::now();
  const std::chrono::duration<double> took = last_line_ - std::exchange(epoch_start_, last_line_);
  erase_bar();
  std::cerr << fmt::format("{}  {}\n", line, duration_text(took.count()));
}

}  // namespace dagweft::cli
