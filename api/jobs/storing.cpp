#include <dagweft/api/jobs/storing.hpp>

#include <fmt/format.h>

#include <dagweft/support/vocabulary.hpp>

namespace dagweft {

RunFacts facts_of(const interop::Imported& imported, const std::filesystem::path& file) {
  RunFacts facts{.sources = {absolute(file)}};
  if (!imported.preprocessing.is_null()) facts.fitted = fitted_from_json(imported.preprocessing);
  return facts;
}

IfRunExists policy_for_storing(const std::filesystem::path& folder, bool overwrite) {
  if (overwrite) return IfRunExists::overwrite;
  if (!exists(folder / run_files::weights)) return IfRunExists::refuse;
  throw Error(Code::run, fmt::format("`{}` already holds a run", folder.string()), {},
              fmt::format("replace it with {}, or choose another folder", vocabulary().overwrite));
}

}  // namespace dagweft
