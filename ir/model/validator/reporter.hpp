#pragma once

#include <set>
#include <tuple>

#include <dagweft/ir/model/network.hpp>
#include <dagweft/support/field.hpp>

namespace dagweft::validator {

/// Collects a model's diagnostics, so that a mistake is reported once however often its block is
/// used, with a note of the use in which it showed.
class Reporter {
 public:
  /// Thrown when checking cannot go on. Its cause has been reported.
  struct Abandoned : std::exception {};

  explicit Reporter(const std::vector<LayerInstance>& parts) : parts_(parts) {}

  /// A diagnostic with no code gets `Code::model`.
  void add(Diagnostic diagnostic);
  void add(Diagnostics diagnostics);
  void error(std::string message, const Span& span, std::string help = {});
  void error(Code code, std::string message, const Span& span, std::string help = {});
  /// For a model that is past a limit, and so cannot be checked further.
  [[noreturn]] void abandon(std::string message, const Span& span, std::string help = {});
  /// `read_fields`, reporting here.
  Object read(const Json& written, const Fields& fields, std::string_view owner);
  /// Reports unless the value is an object or absent.
  void require_object(const Json& written, std::string_view key, std::string_view example);

  /// Hides all further errors at that place.
  void hide(const Span& span);
  bool is_hidden(const Span& span) const {
    return muted_.contains({span.source, span.begin, span.end});
  }
  /// Hides all errors at that place but the first.
  void blame_once(const Span& span);
  /// Counts a fault there, and hides all further ones.
  void mute(const Span& span);
  /// Hidden and repeated ones included, so it grows whenever a check fails.
  size_t fault_count() const { return fault_count_; }

  /// Errors, then warnings, each in the order of the text.
  Diagnostics sorted() const;

  /// The block or repeat that holds what is being checked.
  std::optional<size_t> within;

 private:
  using Place = std::tuple<std::shared_ptr<const Source>, uint32_t, uint32_t>;

  void note_uses(Diagnostic& diagnostic) const;

  const std::vector<LayerInstance>& parts_;
  Diagnostics diagnostics_;
  std::set<std::pair<Place, std::string>> reported_;
  std::set<Place> muted_;
  std::set<Place> blamed_once_;
  size_t fault_count_ = 0;
};

/// "1 input" or "2 inputs".
std::string counted(size_t count, std::string_view noun);

}  // namespace dagweft::validator
