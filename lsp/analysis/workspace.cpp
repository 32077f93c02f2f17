#include <dagweft/lsp/analysis/workspace.hpp>

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include <dagweft/lsp/protocol/file_uri.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft::lsp {
namespace {

namespace fs = std::filesystem;

/// Empty if there is no such file.
std::string stamp_of(const fs::path& file) {
  struct stat facts = {};
  if (stat(file.c_str(), &facts) != 0) return {};
  return fmt::format("{} {} {}.{}", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec,
                     facts.st_ctim.tv_nsec);
}

void drop_analysis(Buffer& buffer) {
  if (buffer.analysis) buffer.outdated = std::move(buffer.analysis);
  buffer.is_due = true;
}

bool reads(const Buffer& buffer, const fs::path& file) {
  return buffer.analysis && buffer.analysis->files_read().contains(file);
}

}  // namespace

std::string Workspace::name_of(const std::string& uri) const {
  const fs::path path = path_of_uri(uri);
  if (path.empty()) return "<" + uri + ">";
  const fs::path real = real_path(path);
  return real.parent_path() == real_path(standard_folder_) ? "std:" + real.stem().string()
                                                           : real.string();
}

Buffer& Workspace::open(const std::string& uri, std::string text) {
  if (Buffer* earlier = find(uri)) close(*earlier);
  const std::string name = name_of(uri);
  Buffer& buffer = buffers_[name] = {
      .uri = uri, .name = name, .path = path_of_uri(uri), .text = EditedText(std::move(text))};
  touch(buffer);
  return buffer;
}

void Workspace::touch(Buffer& buffer) {
  drop_analysis(buffer);
  buffer.syntax.reset();
  buffer.was_edited = true;
  drop_readers_of(buffer.name);
}

void Workspace::close(Buffer& buffer) {
  drop_readers_of(buffer.name);
  disk_.erase(buffer.name);
  buffers_.erase(buffers_.find(buffer.name));
}

void Workspace::drop_readers_of(const fs::path& file) {
  for (auto& [name, buffer] : buffers_) {
    if (reads(buffer, file)) drop_analysis(buffer);
  }
}

void Workspace::notice_disk_changes() {
  std::erase_if(disk_, [&](const auto& entry) {
    const fs::path& file = entry.first;
    if (named(file.native())) return true;
    if (stamp_of(file) != entry.second.stamp) drop_readers_of(file);
    return std::ranges::none_of(buffers_,
                                [&](const auto& open) { return reads(open.second, file); });
  });
}

Buffer* Workspace::find(const std::string& uri) {
  // A file may have been moved, or become a link, since it was opened.
  for (auto& [name, buffer] : buffers_) {
    if (buffer.uri == uri) return &buffer;
  }
  return named(name_of(uri));
}

Buffer* Workspace::named(std::string_view name) {
  const auto found = buffers_.find(name);
  return found == buffers_.end() ? nullptr : &found->second;
}

const std::shared_ptr<const Syntax>& Workspace::syntax_of(Buffer& buffer) {
  if (!buffer.syntax)
    buffer.syntax = std::make_shared<const Syntax>(read_syntax({buffer.name, buffer.text.text()}));
  return buffer.syntax;
}

Analysis& Workspace::analysis(Buffer& buffer) {
  if (!buffer.analysis) {
    buffer.analysis =
        std::make_unique<Analysis>(syntax_of(buffer), buffer.path.parent_path(),
                                   [this](const fs::path& file) { return load(file); });
  }
  return *buffer.analysis;
}

std::shared_ptr<const Syntax> Workspace::load(const fs::path& file) {
  if (Buffer* open = named(file.native())) return syntax_of(*open);
  DiskFile& known = disk_.try_emplace(file, stamp_of(file), nullptr).first->second;
  if (known.syntax) return known.syntax;
  // Reading a pipe would never end, and reading `/dev/stdin` would take the editor's messages.
  if (std::error_code unknown; exists(file, unknown) && !is_regular_file(file, unknown))
    throw Error(Code::file, fmt::format("`{}` is not a file of blocks", file.string()));
  known.syntax =
      std::make_shared<const Syntax>(read_syntax({file.string(), read_file(file, max_json_bytes)}));
  return known.syntax;
}

std::vector<Analysis*> Workspace::users_of(const Buffer& buffer) {
  const auto leads_here = [&](const BlockLink& link) { return lies_in(link.target, buffer.name); };
  std::vector<Analysis*> users;
  for (auto& [name, other] : buffers_) {
    if (&other == &buffer) continue;
    Analysis& user = analysis(other);
    const bool uses_it =
        is_standard_file(buffer.name)
            ? user.index() && std::ranges::any_of(user.index()->links(), leads_here)
            : user.files_read().contains(buffer.name);
    if (uses_it) users.push_back(&user);
  }
  return users;
}

std::string Workspace::uri_of(const Source& source) {
  if (const Buffer* open = named(source.name)) return open->uri;
  if (!is_standard_file(source.name)) return uri_of_path(source.name);
  if (standard_folder_.empty())
    throw Error(Code::file, fmt::format("to show `{}`, set HOME or XDG_CACHE_HOME", source.name));
  const fs::path copy =
      standard_folder_ / (source.name.substr(source.name.find(':') + 1) + ".json");
  std::error_code ignored;
  if (!exists(copy, ignored) || read_file(copy) != source.text) {
    create_directories(standard_folder_, ignored);
    remove(copy, ignored);
    write_file(copy, source.text);
    permissions(copy, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read,
                ignored);
  }
  return uri_of_path(copy);
}

}  // namespace dagweft::lsp
