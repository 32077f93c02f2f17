#include <dagweft/data/tables/workbooks/compound_file.hpp>

#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

/// Numbers from this one on name no sector or entry: they end a chain, or mark what is unused.
constexpr uint64_t first_special_number = 0xfffffffa;
constexpr uint64_t directory_entry_size = 128;
/// Streams shorter than this lie in small sectors, within the root entry's own stream.
constexpr uint64_t least_large_stream = 4096;
constexpr uint64_t small_sector_size = 64;

namespace header_at {
constexpr uint64_t sector_shift = 30, table_size = 44, directory = 48, small_table = 60,
                   more_table_sectors = 68, table_sectors = 76, end = 512;
}
namespace entry_at {
constexpr uint64_t left = 68, right = 72, child = 76, first_sector = 116, size = 120;
}

std::string entry_name(std::string_view entry) {
  std::string name;
  for (size_t at = 0; at < 64 && entry[at] != 0; at += 2) name += entry[at];
  return lower_case(name);
}

}  // namespace

CompoundFile::CompoundFile(const WorkbookFile& file)
    : file_(file), header_(part(file.bytes().view, 0, header_at::end)) {
  const uint64_t shift = number(header_, header_at::sector_shift, 2);
  if (shift != 9 && shift != 12) throw file.damaged();
  sector_size_ = uint64_t{1} << shift;
  sectors_ = file.bytes().view.substr(std::min(sector_size_, file.bytes().view.size()));
  const auto sector = [&](uint64_t index) {
    return part(sectors_, index * sector_size_, sector_size_);
  };

  // The header lists the table's first sectors, and a chain of further lists has the rest.
  std::string_view list = header_.substr(header_at::table_sectors);
  uint64_t next_list = number(header_, header_at::more_table_sectors);
  const uint64_t count = number(header_, header_at::table_size);
  if (count * sector_size_ > sectors_.size()) throw file.damaged();
  for (uint64_t index = 0; index < count; ++index, list.remove_prefix(4)) {
    if (list.empty()) {
      list = sector(next_list).substr(0, sector_size_ - 4);
      next_list = number(sector(next_list), sector_size_ - 4);
    }
    table_ += sector(number(list, 0));
  }
  directory_ = chain(number(header_, header_at::directory));
}

std::optional<std::string> CompoundFile::stream(std::string_view name) const {
  // A folder's entries are a binary tree. An embedded workbook is in a folder of its own.
  std::vector<uint64_t> pending = {number(directory_, entry_at::child)};
  for (size_t seen = 0; !pending.empty();) {
    const uint64_t index = pending.back();
    pending.pop_back();
    if (index >= first_special_number) continue;
    if (++seen * directory_entry_size > directory_.size()) throw file_.damaged();
    const std::string_view entry =
        part(directory_, index * directory_entry_size, directory_entry_size);
    if (entry_name(entry) == name) return contents(entry);
    pending.insert(pending.end(), {number(entry, entry_at::left), number(entry, entry_at::right)});
  }
  return std::nullopt;
}

std::string CompoundFile::contents(std::string_view entry) const {
  const uint64_t first = number(entry, entry_at::first_sector);
  const uint64_t size = number(entry, entry_at::size);
  std::string bytes =
      size >= least_large_stream
          ? chain(first)
          : chain(chain(number(directory_, entry_at::first_sector)), small_sector_size,
                  chain(number(header_, header_at::small_table)), first);
  if (bytes.size() < size) throw file_.damaged();
  bytes.resize(size);
  return bytes;
}

std::string CompoundFile::chain(std::string_view sectors, uint64_t sector_size,
                                std::string_view table, uint64_t first) const {
  std::string bytes;
  for (uint64_t at = first; at < first_special_number; at = number(table, 4 * at)) {
    // Some writers leave the last sector short. A chain that outgrows the file is a loop.
    if (at * sector_size >= sectors.size() || bytes.size() > sectors.size()) throw file_.damaged();
    bytes += sectors.substr(at * sector_size, sector_size);
  }
  return bytes;
}

std::string_view CompoundFile::part(std::string_view bytes, uint64_t start, uint64_t size) const {
  if (start + size > bytes.size()) throw file_.damaged();
  return bytes.substr(start, size);
}

uint64_t CompoundFile::number(std::string_view bytes, uint64_t start, uint64_t size) const {
  return little_endian(part(bytes, start, size));
}

}  // namespace dagweft
