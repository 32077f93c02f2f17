#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

struct Field;
using Fields = std::vector<Field>;

/// A key of a JSON object: an op's attribute, or a setting. The checks, the schema and the
/// reference all derive from it. Written as `Field::integer("groups", "...").defaults_to(1)`.
struct Field {
  enum class Kind {
    boolean,
    integer,
    number,
    text,
    integers,  ///< A list; a single item stands for a list of one. Likewise the next two.
    numbers,
    texts,
    shape,   ///< A list of integers and names of dimensions.
    object,  ///< Has the keys `members`.
    map,     ///< Has keys of the user's choice, each an object with the keys `members`.
    typed,  ///< `{"type": NAME, ...}`, or just NAME, where `members` holds an object for each NAME.
            ///< Without `type`, it is of the default type.
    any,    ///< Not checked, even if it has `members`.
  };

  static Field boolean(std::string_view name, std::string_view doc);
  static Field integer(std::string_view name, std::string_view doc);
  static Field number(std::string_view name, std::string_view doc);
  static Field text(std::string_view name, std::string_view doc);
  static Field integers(std::string_view name, std::string_view doc);
  static Field numbers(std::string_view name, std::string_view doc);
  static Field texts(std::string_view name, std::string_view doc);
  static Field shape(std::string_view name, std::string_view doc);
  static Field object(std::string_view name, std::string_view doc, Fields members);
  static Field map(std::string_view name, std::string_view doc, Fields members);
  static Field typed(std::string_view name, std::string_view doc, Fields types);
  static Field any(std::string_view name, std::string_view doc);

  Field&& required() &&;
  Field&& defaults_to(Json value) &&;
  Field&& at_least(double bound) &&;
  Field&& above(double bound) &&;
  Field&& at_most(double bound) &&;
  Field&& below(double bound) &&;
  /// The words that a text may be, or that may stand in for a value of another kind.
  Field&& one_of(std::vector<std::string_view> words) &&;
  /// Lets `numbers` also be an object, with a number under each name of the user's choice.
  Field&& or_by_name() &&;
  /// Lets a number also be a formula of named dimensions, such as `time - 1`.
  Field&& or_formula() &&;

  struct Bound {
    double value;
    bool inclusive;
  };

  std::string_view name;
  std::string_view doc;
  Kind kind = Kind::any;
  Fields members;
  bool is_required = false;
  Json fallback;  ///< Null if the key may simply be absent.
  std::optional<Bound> minimum;
  std::optional<Bound> maximum;
  std::vector<std::string_view> choices;
  bool may_be_by_name = false;
  bool may_be_formula = false;
};

/// Checks what a user wrote against `fields`, and returns it in canonical form (lists as lists,
/// defaults filled in, spans kept). Adds a diagnostic for each fault; `owner` is how those name the
/// object, such as "`conv2d`". A key whose value is at fault is left out. Null stands for absence.
Object read_fields(const Json& written, const Fields& fields, std::string_view owner,
                   Diagnostics& diagnostics);

/// Where a key like that belongs within one of the fields, such as `optimizer.lr`; else empty.
std::string inner_path_to(std::string_view key, const Fields& fields);

/// How a message shows a value that a user wrote: `"relu"`, `3`, or "an object" if it is long.
std::string describe(const Json& value);

/// Trusted values in the same canonical form, in the order of `fields`.
Object with_defaults(Object values, const Fields& fields);

}  // namespace dagweft
