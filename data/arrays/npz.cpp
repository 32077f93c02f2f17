// An .npz file is a ZIP archive of .npy files.

#include <fmt/format.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/zip_file.hpp>

namespace dagweft {

Archive open_npz(const std::string& name, const Bytes& bytes) {
  const ZipFile zip(name, bytes, "an .npz file");
  Archive archive;
  for (const ZipMember& member : zip.members()) {
    if (!member.name.ends_with(".npy")) continue;
    const std::string key = member.name.substr(0, member.name.size() - 4);
    archive[key] = [=] {
      const std::string array = fmt::format("`{}` of {}", key, name);
      if (member.is_stored()) return parse_array(array, zip.stored(member));
      return unpack_array(array, std::ssize(zip.packed(member)), zip.reader(member));
    };
  }
  return archive;
}

}  // namespace dagweft
