#pragma once

#include <functional>
#include <optional>

#include <dagweft/lsp/analysis/workspace.hpp>
#include <dagweft/lsp/protocol/framing.hpp>

namespace dagweft::lsp {

/// The language server without its streams: bytes go in, and messages come out.
class Server {
 public:
  using Send = std::function<void(const Json& message)>;

  /// Copies of the standard library's files are written to that folder, for the editor to open.
  Server(std::filesystem::path standard_folder, Send send)
      : workspace_(std::move(standard_folder)), send_(std::move(send)) {}

  /// Answers the requests that these bytes complete.
  void receive(std::string_view bytes);
  /// Sends the diagnostics that have changed. It is called when no more bytes are waiting, so that
  /// a burst of edits is checked once.
  void publish();

  /// Whether `publish` should also be called now and then, since files on the disk may change.
  bool reads_disk() const { return workspace_.reads_disk(); }
  /// Set once the editor has told it to exit.
  std::optional<int> exit_code() const { return exit_code_; }
  bool is_shut_down() const { return stage_ == Stage::shut_down; }

 private:
  enum class Stage { started, initialized, shut_down };

  void handle(const Json& message, bool is_cancelled);
  Json answer(const std::string& method, const Json& params);
  Json initialize(const Json& params);
  void notice(const std::string& method, const Json& params);
  void change(Buffer& buffer, const Json& params);
  void change_folders(const Json& added, const Json& removed);
  Buffer& buffer_of(const Json& params);
  void publish_for(Buffer& buffer);
  void log_error(std::string_view text);

  Workspace workspace_;
  Send send_;
  FrameReader frames_;
  Stage stage_ = Stage::started;
  std::optional<int> exit_code_;
  bool shows_markdown_ = false;
  bool refreshes_hints_ = false;
  bool has_closed_file_ = false;  ///< Since diagnostics were last sent.
  int64_t requests_sent_ = 0;
};

}  // namespace dagweft::lsp
