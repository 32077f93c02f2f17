#include <dagweft/draw/graphviz.hpp>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <deque>
#include <memory>

#include <fmt/format.h>

#include <dagweft/draw/dot_program.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// An unnamed temporary file. Unlike a pipe, it never blocks the reader or the writer.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view contents = {}) {
    if (!file_ ||
        std::fwrite(contents.data(), 1, contents.size(), file_.get()) != contents.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw Error(Code::drawing,
                  "cannot write a temporary file: " + std::generic_category().message(errno));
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

/// Whoever opens the picture may lack the font that it was laid out for. Verdana is as wide.
std::string with_other_fonts(std::string_view svg) {
  constexpr std::string_view font = R"(font-family="DejaVu Sans)";
  std::string result;
  for (size_t place = 0; (place = svg.find(font)) != std::string::npos;) {
    result.append(svg.substr(0, place + font.size())).append(",Verdana,sans-serif");
    svg.remove_prefix(place + font.size());
  }
  return result.append(svg);
}

/// A `dot` that works in the background.
class Graphviz {
 public:
  Graphviz(std::string_view dot, PictureFormat format, int most_seconds)
      : format_(format), streams_{ScratchFile(dot), ScratchFile(""), ScratchFile("")} {
    std::vector<std::string> words = {dot_program(format)};
    if (format == PictureFormat::png) words.insert(words.end(), {"-Tpng", "-Gdpi=144"});
    if (format == PictureFormat::svg) words.emplace_back("-Tsvg");
    if (format == PictureFormat::pdf) words.emplace_back("-Tpdf");
    start(std::move(words));
    if (const rlimit limit{rlim_t(most_seconds), rlim_t(most_seconds)}; most_seconds > 0) {
      ::prlimit(child_, RLIMIT_CPU, &limit, nullptr);
    }
  }
  Graphviz(const Graphviz&) = delete;
  Graphviz& operator=(const Graphviz&) = delete;
  ~Graphviz() { wait(); }

  std::string picture() {
    if (wait() == 0) {
      return format_ == PictureFormat::svg ? with_other_fonts(streams_[1].contents())
                                           : streams_[1].contents();
    }
    std::string complaint = streams_[2].contents();
    while (complaint.ends_with('\n')) complaint.pop_back();
    throw Error(Code::drawing, "Graphviz could not draw the picture: " + complaint, {},
                "a lower " + std::string(vocabulary().depth) + " makes it smaller");
  }

 private:
  void start(std::vector<std::string> words) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < std::ssize(streams_); ++stream) {
      posix_spawn_file_actions_adddup2(&actions, streams_[stream].descriptor(), stream);
    }
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const int code =
        posix_spawnp(&child_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code == 0) return;
    throw Error(
        Code::drawing, "cannot run Graphviz's `dot`: " + std::generic_category().message(code), {},
        format_ == PictureFormat::svg ? "install Graphviz, or write a .dot file, which needs none"
                                      : "install Graphviz, which PNG and PDF always need");
  }

  int wait() {
    int status = 0;
    while (child_ > 0 && ::waitpid(child_, &status, 0) < 0 && errno == EINTR) {
    }
    child_ = 0;
    return status;
  }

  PictureFormat format_;
  std::array<ScratchFile, 3> streams_;  ///< Its standard input, output and error.
  pid_t child_ = 0;
};

/// Joins the graphs, in order, into a few texts, each large enough to be worth its own process.
std::vector<std::string> in_shares(const std::vector<std::string>& graphs) {
  constexpr size_t least_bytes = 64 << 10;
  constexpr int most_processes = 8;
  size_t bytes = 0;
  for (const std::string& graph : graphs) bytes += graph.size();
  const size_t processes = std::min(default_job_threads(), most_processes);
  const size_t share = std::max(bytes / processes, least_bytes);
  std::vector<std::string> shares(1);
  for (const std::string& graph : graphs) {
    if (shares.back().size() >= share) shares.emplace_back();
    shares.back() += graph;
  }
  return shares;
}

}  // namespace

std::string render_dot(std::string_view dot, PictureFormat format) {
  return Graphviz(dot, format, 0).picture();
}

std::vector<std::string> render_svg_elements(const std::vector<std::string>& graphs,
                                             int most_seconds) {
  std::deque<Graphviz> processes;
  for (const std::string& share : in_shares(graphs)) {
    processes.emplace_back(share, PictureFormat::svg, most_seconds);
  }
  std::string files;
  for (Graphviz& process : processes) files += process.picture();

  constexpr std::string_view closing = "</svg>";
  std::vector<std::string> elements;
  for (size_t begin = files.find("<svg"); begin != std::string::npos;) {
    const size_t end = files.find(closing, begin);
    if (end == std::string::npos) break;
    elements.push_back(files.substr(begin, end + closing.size() - begin));
    begin = files.find("<svg", end);
  }
  if (elements.size() != graphs.size())
    throw Error(Code::drawing, "Graphviz's picture is cut short");
  return elements;
}

}  // namespace dagweft
