#include <dagweft/api/jobs/reference.hpp>

#include <fmt/format.h>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/backend/onednn/about.hpp>
#include <dagweft/ir/model/op_reference.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {

std::string version_text() {
  return fmt::format("dagweft {}\noneDNN {}\ninstruction set {}", version(),
                     onednn::library_version(), onednn::instruction_set());
}

std::string list_ops() { return op_index(); }

std::string describe_op(std::string_view name) try {
  return op_help(name);
} catch (const Error& error) {
  throw UsageError(error.diagnostics()[0].message, error.diagnostics()[0].help);
}

std::string path_of_setting(std::string_view key) { return inner_path_to(key, model_fields()); }

}  // namespace dagweft
