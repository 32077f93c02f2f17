// Changing bytes at random almost always breaks JSON's syntax, and then tests nothing behind it.
// So fuzzers that link this file change values instead, most of the time. The JSON may be the whole
// input, or the header of a safetensors file.

#include <algorithm>
#include <array>
#include <optional>

#include <dagweft/data/files.hpp>
#include <dagweft/fuzz/support/chance.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::fuzz {
namespace {

constexpr size_t length_bytes = 8;

struct JsonInput {
  Json json;
  std::optional<std::string> elements;  ///< Of a safetensors file.

  std::string bytes() const {
    const std::string text = to_string(json);
    return elements ? std::string(bytes_of(std::array{text.size()})) + text + *elements : text;
  }
};

std::optional<JsonInput> json_input(std::string_view bytes) {
  try {
    const uint64_t length = little_endian(bytes.substr(0, length_bytes));
    if (bytes.size() < length_bytes || length > bytes.size() - length_bytes) {
      return JsonInput{parse_json({"input", std::string(bytes)})};
    }
    return JsonInput{parse_json({"input", std::string(bytes.substr(length_bytes, length))}),
                     std::string(bytes.substr(length_bytes + length))};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// A value, and the key that it or its list is under.
struct Place {
  Json* value;
  std::string key;
};

void collect_places(Json& json, const std::string& key, std::vector<Place>& places) {
  places.push_back({&json, key});
  if (json.is_list()) {
    for (Json& item : json.list()) collect_places(item, key + "[]", places);
  } else if (json.is_object()) {
    for (Member& member : json.object()) collect_places(member.value, member.key, places);
  }
}

std::vector<Place> places_in(Json& json) {
  std::vector<Place> places;
  collect_places(json, "", places);
  return places;
}

class JsonMutator : Chance {
 public:
  JsonMutator(Json& root, Json donor, uint32_t seed)
      : Chance(seed), donor_(std::move(donor)), place_(any_of(places_in(root))) {}

  /// Mostly with one from under the same key, which is likely to make sense there.
  void replace_from_donor() {
    std::vector<Place> places = places_in(donor_);
    const auto differs = [&](const Place& other) { return other.key != place_.key; };
    if (!one_in(4) && !std::ranges::all_of(places, differs)) std::erase_if(places, differs);
    *place_.value = *any_of(places).value;
  }

  void change() {
    Json& value = *place_.value;
    if (one_in(5)) return replace_from_donor();
    if (one_in(10)) {
      value = any_value();
    } else if (value.is_list()) {
      change_list(value.list());
    } else if (value.is_object()) {
      change_object(value.object());
    } else if (value.is_text()) {
      value = place_.key == "op" ? std::string(all_ops()[below(all_ops().size())].name)
                                 : changed(value.text());
    } else {
      value = value.is_boolean() ? Json(!value.boolean()) : any_number();
    }
  }

 private:
  Json any_number() { return one_in(5) ? Json(any_real()) : Json(any_integer()); }

  Json any_value() {
    return any_of(std::array<Json, 8>{Json(), true, "inf", "", Object(), Json::List(), any_number(),
                                      Json::List(1 + below(4), any_number())});
  }

  void change_list(Json::List& list) {
    if (list.empty()) return list.push_back(any_value());
    const auto place = list.begin() + below(list.size());
    one_in(2) ? list.erase(place) : list.insert(place, any_of(list));
  }

  void change_object(Object& object) {
    const OpDef* op = object["op"].is_text() ? find_op(object["op"].text()) : nullptr;
    if (op && !op->attributes.empty() && one_in(2)) {
      const Field field = any_of(op->attributes);
      object.set(field.name, field.choices.empty() ? any_value() : any_of(field.choices));
    } else if (!object.empty() && one_in(2)) {
      object.erase(any_of(object).key);
    } else {
      const Place other = any_of(places_in(donor_));
      object.set(one_in(2) ? other.key : changed(other.key), *other.value);
    }
  }

  Json donor_;
  Place place_;
};

}  // namespace
}  // namespace dagweft::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, uint32_t seed) {
  using namespace dagweft::fuzz;
  std::optional<JsonInput> input = seed % 4 == 0 ? std::nullopt : json_input({data, size});
  if (!input) return LLVMFuzzerMutate(data, size, room);
  JsonMutator(input->json, input->json, seed).change();
  return copy_if_fits(input->bytes(), data, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* data, size_t size, const char* donor_data,
                                            size_t donor_size, char* out, size_t room,
                                            uint32_t seed) {
  using namespace dagweft::fuzz;
  std::optional<JsonInput> input = json_input({data, size});
  const std::optional<JsonInput> donor = json_input({donor_data, donor_size});
  if (!input || !donor) return 0;
  JsonMutator(input->json, donor->json, seed).replace_from_donor();
  return copy_if_fits(input->bytes(), out, room);
}
// NOLINTEND(readability-identifier-naming)
