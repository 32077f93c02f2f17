#include <dagweft/data/starter/split_choice.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <dagweft/data/split.hpp>
#include <dagweft/data/starter/column_facts.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// In small letters: `last`, `login` and `date` of `lastLogin_DATE`.
std::vector<std::string> words_of_name(const std::string& name) {
  std::vector<std::string> words(1);
  for (size_t at = 0; at < name.size(); ++at) {
    const auto letter = static_cast<unsigned char>(name[at]);
    const bool is_letter = std::isalpha(letter) || letter >= 0x80;
    const bool is_hump =
        at > 0 && std::isupper(letter) && std::islower(static_cast<unsigned char>(name[at - 1]));
    if ((!is_letter || is_hump) && !words.back().empty()) words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(letter));
  }
  return words;
}

bool has_word(const std::string& name, const std::set<std::string>& wanted) {
  return std::ranges::any_of(words_of_name(name),
                             [&](const std::string& word) { return wanted.contains(word); });
}

/// Whether the name is that of a date which describes a person or a thing, or what became of it,
/// and so does not say when the row arose.
bool names_other_date(const std::string& name) {
  static const std::set<std::string> words = {
      "born",     "dob",      "bday",       "death",     "died",         "built",
      "founded",  "since",    "first",      "last",      "earliest",     "latest",
      "previous", "prev",     "next",       "due",       "until",        "expiry",
      "expires",  "maturity", "expiration", "deadline",  "updated",      "modified",
      "closed",   "churn",    "canceled",   "cancelled", "cancellation", "termination"};
  const auto is_birth = [](const std::string& word) { return word.find("birth") != word.npos; };
  return has_word(name, words) || std::ranges::any_of(words_of_name(name), is_birth);
}

bool names_ids(const std::string& name) {
  static const std::set<std::string> ids = {"id", "uid", "uuid", "guid", "userid", "pid"};
  static const std::set<std::string> units = {"patient", "subject", "participant", "respondent",
                                              "person",  "user",    "customer",    "client"};
  const std::vector<std::string> words = words_of_name(name);
  const bool is_alone =
      words.size() == 1 || (words.size() == 2 && hint_in_name(name) != NameHint::none);
  return ids.contains(words.front()) || ids.contains(words.back()) ||
         (is_alone && units.contains(words.front()));
}

/// Whether nearly all steps from row to row go the same way.
bool is_in_order(const std::vector<double>& times) {
  int64_t rises = 0;
  int64_t falls = 0;
  for (size_t row = 1; row < times.size(); ++row) {
    rises += times[row] > times[row - 1];
    falls += times[row] < times[row - 1];
  }
  return std::min(rises, falls) * 3 < std::max(rises, falls);
}

/// The years that the middle nine tenths of the dates span.
double usual_span(std::vector<double> days) {
  std::erase_if(days, [](double day) { return std::isnan(day); });
  std::ranges::sort(days);
  return (days[days.size() - 1 - days.size() / 20] - days[days.size() / 20]) / days_in_a_year;
}

class SplitChooser {
 public:
  SplitChooser(DataTable& table, const StarterRequest& request,
               const std::vector<ColumnVerdict>& verdicts)
      : table_(table),
        request_(request),
        verdicts_(verdicts),
        categorical_(columns_named(table, request.categorical)) {}

  SplitChoice run() {
    const std::string group = asked_for(request_.group);
    std::string time = asked_for(request_.time);
    if (!group.empty() && time.empty())
      return {{{"group", group}}, fmt::format("holding out whole groups of `{}`", group)};
    if (time.empty()) time = find_time();
    const std::string ids = group.empty() ? find_ids() : group;
    SplitChoice choice{.note = "holding out rows at random"};
    if (!time.empty()) {
      choice = {{{"time", time}}, fmt::format("holding out the latest rows by `{}`", time)};
    } else if (!passed_over_.empty()) {
      choice.note += fmt::format(", since {}; if it is the time of each row, name it with {}",
                                 passed_over_, vocabulary().time);
    } else if (ids.empty()) {
      return {};
    }
    if (ids.empty()) return choice;
    choice.split.set("unseen", ids);
    choice.note += fmt::format(
        ". `{}` repeats, so values of it that training has not seen are also "
        "measured apart",
        ids);
    if (group.empty())
      choice.note +=
          fmt::format("; if only new ones will come, name it with {}", vocabulary().group);
    return choice;
  }

 private:
  const ColumnVerdict& verdict_on(const TableColumn& column) const {
    return verdicts_[&column - table_.columns.data()];
  }

  std::string asked_for(const std::string& name) const {
    const ReadJob job;
    return name.empty() ? name : ColumnChoice(job, table_).named(name).name;
  }

  /// Among several, the one that the file is sorted by, or else the first.
  std::string find_time() {
    std::string first;
    for (const TableColumn& column : table_.columns) {
      if (verdict_on(column).role == "target" ||
          survey_column(column).kind() != FittedColumn::Kind::date)
        continue;
      const std::vector<double> days = amounts_in(table_, request_.table_format, column);
      const std::string_view objection = objection_to(column.name, days);
      if (objection.empty() && is_in_order(days)) return column.name;
      if (objection.empty() && first.empty()) first = column.name;
      if (!objection.empty() && passed_over_.empty())
        passed_over_ = fmt::format("`{}` {}", column.name, objection);
    }
    return first;
  }

  std::string_view objection_to(const std::string& name, const std::vector<double>& days) const {
    constexpr double longest_collection = 25;
    const auto count = std::ssize(days);
    if (count == 0) return "has cells that are no dates";
    if (std::ranges::count_if(days, [](double day) { return std::isnan(day); }) * 10 > count)
      return "is often missing";
    if (names_other_date(name)) return "does not seem to say when a row arose";
    if (!is_in_order(days) && usual_span(days) > longest_collection)
      return "spans decades in no order, as dates of birth do";
    const Partition parts = split_rows(count, {.times = days}, {.validation = 0.15});
    const auto held_out = std::ssize(parts.validation);
    if (held_out * 20 < count || held_out * 5 > count * 2) return "has too few dates";
    return parts_a_class(parts) ? "has a common class on only one side of the cut" : "";
  }

  /// Then the date follows from the outcome, and no figure of that class could be measured.
  bool parts_a_class(const Partition& parts) const {
    constexpr size_t most_classes = 20;
    for (TableColumn& column : table_.columns) {
      if (verdict_on(column).role != "target" ||
          column_facts(column).distinct > std::ssize(parts.train) / 50)
        continue;
      TableColumn labels = column;
      const Categories all = categories_in(labels);
      if (all.names.size() > most_classes) continue;
      for (const std::vector<int64_t>* rows : {&parts.train, &parts.validation}) {
        const std::vector<std::string> present = categories_in(labels, *rows).names;
        for (size_t at = 0; at < all.names.size(); ++at) {
          if (all.counts[at] * 10 > table_.rows() &&
              std::ranges::count(present, all.names[at]) == 0)
            return true;
        }
      }
    }
    return false;
  }

  bool holds_names(const TableColumn& column) const {
    return std::ranges::count(categorical_, &column) > 0 ||
           survey_column(column).kind() == FittedColumn::Kind::category;
  }

  /// A column that is named as ids are, or else a feature with many categories; of several, the one
  /// with the most values. With few values, holding out whole ones would cost too much and tell
  /// too little.
  std::string find_ids() const {
    constexpr int64_t fewest_named = 30;
    constexpr int64_t fewest_unnamed = 101;
    std::pair<bool, int64_t> best = {false, 0};
    std::string found;
    for (const TableColumn& column : table_.columns) {
      const ColumnVerdict& verdict = verdict_on(column);
      const bool is_named = names_ids(column.name);
      const bool is_feature = verdict.role == "feature";
      if (verdict.role == "target" || (!is_named && !(is_feature && holds_names(column)))) continue;
      const ColumnFacts facts = column_facts(column);
      const bool repeats = facts.distinct * (is_named ? 5 : 8) <= facts.survey.filled() * 4;
      if (!repeats || !facts.is_whole || facts.survey.missing * 2 > table_.rows() ||
          facts.distinct < (is_named ? fewest_named : fewest_unnamed) ||
          std::pair(is_named, facts.distinct) <= best)
        continue;
      best = {is_named, facts.distinct};
      found = column.name;
    }
    return found;
  }

  DataTable& table_;
  const StarterRequest& request_;
  const std::vector<ColumnVerdict>& verdicts_;
  std::vector<TableColumn*> categorical_;
  std::string passed_over_;  ///< The first column of dates that is not taken, and why.
};

}  // namespace

SplitChoice choose_split(DataTable& table, const StarterRequest& request,
                         const std::vector<ColumnVerdict>& verdicts) {
  if (table.is_folder && (!request.group.empty() || !request.time.empty())) {
    throw Error(fmt::format("{} is a folder, which has no column to hold rows out by", table.name),
                {}, "list its files in a table, with their classes and that column");
  }
  return table.is_folder ? SplitChoice() : SplitChooser(table, request, verdicts).run();
}

}  // namespace dagweft
