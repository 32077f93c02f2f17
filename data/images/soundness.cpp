#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/format.h>

#include <dagweft/data/images/picture.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

bool starts_and_ends_well(const std::string& file) {
  std::array<char, 8> head{};
  std::array<char, 8> tail{};
  std::ifstream in(file, std::ios::binary);
  in.read(head.data(), head.size())
      .seekg(-std::ssize(tail), std::ios::end)
      .read(tail.data(), tail.size());
  const std::string_view start(head.data(), head.size());
  const std::string_view end(tail.data(), tail.size());
  return (start.starts_with(jpeg_magic) && end.ends_with("\xff\xd9")) ||
         (start.starts_with(png_magic) && end.starts_with("IEND"));
}

}  // namespace

void require_whole_pictures(const std::vector<std::string>& files, int threads) {
  constexpr size_t most_listed = 50;
  std::vector<std::string> faults(files.size());
  run_jobs(std::ssize(files), threads, [&](int64_t index) {
    try {
      if (!starts_and_ends_well(files[index])) decode_picture(files[index], 1);
    } catch (const Error& error) {
      faults[index] = error.diagnostics()[0].message;
    }
  });
  std::erase(faults, "");
  if (faults.empty()) return;
  if (faults.size() == 1)
    throw Error(faults[0], {}, "remove it, or replace it with a JPEG or PNG file");
  Diagnostic all{
      .message = fmt::format("{} of the {} images cannot be read", faults.size(), files.size()),
      .help = "remove them, or replace them with JPEG or PNG files"};
  faults.resize(std::min(faults.size(), most_listed));
  all.notes = std::move(faults);
  throw Error(Diagnostics{all});
}

}  // namespace dagweft
