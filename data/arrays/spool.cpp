#include <dagweft/data/arrays/spool.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {

void ArraySpool::append(const std::string& name, const Array& rows) {
  std::fstream& elements = elements_[name];
  const std::span<const double> doubles = rows.doubles();
  if (const auto entry = std::ranges::find(entries_, name, &ArrayEntry::name);
      entry != entries_.end()) {
    entry->shape[0] += rows.shape()[0];
  } else {
    entries_.push_back({name, rows.shape(), rows.dtype(), {}, !doubles.empty()});
    const std::string file =
        fmt::format("{}.rows.{}{}", destination_.string(), getpid(), draft_extension);
    elements.open(file, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    require_sound(elements);
    std::filesystem::remove(file);
  }
  doubles.empty() ? write_elements(elements, rows) : void(elements << bytes_of(doubles));
  require_sound(elements);
}

void ArraySpool::write_npy(std::ostream& out) {
  write_npy_header(out, entries_[0]);
  copy_elements(entries_[0], out);
}

void ArraySpool::write_safetensors(std::ostream& out) {
  for (const ArrayEntry& entry : write_safetensors_header(out, entries_, {})) {
    copy_elements(entry, out);
  }
}

void ArraySpool::require_sound(const std::fstream& elements) const {
  if (elements) return;
  throw Error(Code::file, fmt::format("cannot write `{}`: {}", destination_.string(),
                                      std::generic_category().message(errno)));
}

void ArraySpool::copy_elements(const ArrayEntry& entry, std::ostream& out) {
  std::fstream& elements = elements_.at(entry.name);
  std::array<char, 1 << 16> chunk;
  std::streamoff left = elements.flush().tellp();
  require_sound(elements);
  for (elements.seekg(0); left > 0; left -= elements.gcount()) {
    elements.read(chunk.data(), std::min<std::streamoff>(left, chunk.size()));
    require_sound(elements);
    out.write(chunk.data(), elements.gcount());
  }
  elements.close();
}

}  // namespace dagweft
