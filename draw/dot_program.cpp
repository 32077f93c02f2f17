#include <dagweft/draw/dot_program.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <span>
#include <vector>

namespace dagweft {
namespace {

/// Where the loader looks for the libraries of the program or library that holds this code.
std::vector<std::string> library_folders() {
  Dl_info symbol{};
  void* holder = nullptr;
  dladdr1(reinterpret_cast<void*>(&library_folders), &symbol, &holder, RTLD_DL_LINKMAP);
  Dl_serinfo sizes{};
  if (!holder || dlinfo(holder, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  dlinfo(holder, RTLD_DI_SERINFO, room.data());
  std::vector<std::string> folders;
  for (const Dl_serpath& path : std::span(&room[0].dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(path.dls_name);
  return folders;
}

bool can_run(const std::string& file) { return ::access(file.c_str(), X_OK) == 0; }

}  // namespace

std::string dot_program(PictureFormat format) {
  // The archive and the wheel keep a small Graphviz among their libraries. It writes only SVG.
  if (format == PictureFormat::svg) {
    for (const std::string& folder : library_folders()) {
      if (std::string bundled = folder + "/dagweft-graphviz/dot"; can_run(bundled)) return bundled;
    }
  }
  return can_run(DAGWEFT_DOT_PROGRAM) ? DAGWEFT_DOT_PROGRAM : "dot";
}

}  // namespace dagweft
