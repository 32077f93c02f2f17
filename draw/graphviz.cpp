#include <dagweft/draw/graphviz.hpp>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/format.h>

#include <dagweft/ir/diagnostic.hpp>

namespace dagweft {
namespace {

/// A file without a name. Unlike a pipe, it never makes either side wait.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view contents = {}) {
    if (!file_ ||
        std::fwrite(contents.data(), 1, contents.size(), file_.get()) != contents.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw Error("cannot write a temporary file: " + std::generic_category().message(errno));
    }
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string contents() const {
    std::string bytes(::lseek(descriptor(), 0, SEEK_END), '\0');
    bytes.resize(std::max<ssize_t>(0, ::pread(descriptor(), bytes.data(), bytes.size(), 0)));
    return bytes;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

/// Whether it succeeded. `streams` become its standard input, output and error.
bool run_graphviz(std::vector<std::string> words, const std::array<ScratchFile, 3>& streams,
                  int most_seconds) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(streams); ++stream) {
    posix_spawn_file_actions_adddup2(&actions, streams[stream].descriptor(), stream);
  }
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int code = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw Error("cannot run Graphviz's `dot`: " + std::generic_category().message(code), {},
                "install Graphviz, or write a .dot file, which needs none");
  }
  if (const rlimit limit{rlim_t(most_seconds), rlim_t(most_seconds)}; most_seconds > 0) {
    ::prlimit(child, RLIMIT_CPU, &limit, nullptr);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace

std::string render_dot(std::string_view dot, PictureFormat format, int most_seconds) {
  std::vector<std::string> words = {::access(DAGWEFT_DOT_PROGRAM, X_OK) == 0 ? DAGWEFT_DOT_PROGRAM
                                                                             : "dot"};
  if (format == PictureFormat::png) words.insert(words.end(), {"-Tpng", "-Gdpi=144"});
  if (format == PictureFormat::svg) words.emplace_back("-Tsvg");
  if (format == PictureFormat::pdf) words.emplace_back("-Tpdf");
  const std::array streams = {ScratchFile(dot), ScratchFile(""), ScratchFile("")};
  if (run_graphviz(std::move(words), streams, most_seconds)) return streams[1].contents();
  std::string complaint = streams[2].contents();
  while (complaint.ends_with('\n')) complaint.pop_back();
  throw Error("Graphviz could not draw the picture: " + complaint, {},
              "a lower `--depth` makes it smaller");
}

std::vector<std::string> render_svg_elements(std::string_view dot, int most_seconds) {
  const std::string files = render_dot(dot, PictureFormat::svg, most_seconds);
  constexpr std::string_view closing = "</svg>";
  std::vector<std::string> elements;
  for (size_t begin = files.find("<svg"); begin != std::string::npos;) {
    const size_t end = files.find(closing, begin);
    if (end == std::string::npos) break;
    elements.push_back(files.substr(begin, end + closing.size() - begin));
    begin = files.find("<svg", end);
  }
  if (elements.empty() || !files.ends_with("</svg>\n"))
    throw Error("Graphviz's picture is cut short");
  return elements;
}

}  // namespace dagweft
