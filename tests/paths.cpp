#include <dagweft/tests/paths.hpp>

namespace dagweft::paths {

std::string checkout() { return DAGWEFT_SOURCE_DIR; }
std::string program() { return built("dagweft"); }
std::string built(const std::string& name) { return DAGWEFT_BIN_DIR "/" + name; }
std::string mpiexec() { return DAGWEFT_MPIEXEC; }

}  // namespace dagweft::paths
