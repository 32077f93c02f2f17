#include <dagweft/api/jobs/report.hpp>

#include <dagweft/support/file.hpp>
#include <dagweft/train/report/report.hpp>
#include <dagweft/train/run/output_file.hpp>

namespace dagweft {

void write_report(const std::vector<std::filesystem::path>& runs,
                  const std::filesystem::path& file) {
  const std::string page = report_page(runs);
  for (const std::filesystem::path& run : runs) require_safe_output(file, ".html", open_model(run));
  write_file(file, page);
}

bool is_other_than_report(const std::filesystem::path& file) {
  return is_regular_file(file) && !is_report(file);
}

}  // namespace dagweft
