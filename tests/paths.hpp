#pragma once

#include <string>

// One source file knows these, so that ccache serves all the others in any checkout.
namespace dagweft::paths {

std::string checkout();
std::string program();
/// A program that is built beside `dagweft`.
std::string built(const std::string& name);
/// Empty without MPI.
std::string mpiexec();

}  // namespace dagweft::paths
