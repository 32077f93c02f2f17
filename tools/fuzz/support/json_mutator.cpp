// Changing bytes at random almost always breaks JSON's syntax, and then tests nothing behind it.
// So fuzzers that link this file change values instead, most of the time. The JSON may be the whole
// input, or the header of a safetensors file.

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <span>

#include <dagweft/data/files.hpp>
#include <dagweft/ir/op.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);

namespace dagweft::fuzz {
namespace {

constexpr size_t length_bytes = 8;

struct JsonInput {
  Json json;
  std::optional<std::string> elements;  ///< Of a safetensors file.

  /// The size, or 0 if it does not fit.
  size_t write(std::span<char> room) const {
    std::string bytes = to_string(json);
    if (elements) bytes = std::string(bytes_of(std::array{bytes.size()})) + bytes + *elements;
    return bytes.size() <= room.size() ? bytes.copy(room.data(), room.size()) : 0;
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

class JsonMutator {
 public:
  JsonMutator(Json& root, Json donor, uint32_t seed)
      : random_(seed), donor_(std::move(donor)), place_(any_of(places_in(root))) {}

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
      value = place_.key == "op" ? std::string(any_of(all_ops()).name) : changed(value.text());
    } else {
      value = value.is_boolean() ? Json(!value.boolean()) : any_number();
    }
  }

 private:
  bool one_in(uint32_t count) { return random_() % count == 0; }

  template <class Items>
  const Items::value_type& any_of(const Items& items) {
    return items[random_() % items.size()];
  }

  Json any_number() {
    if (one_in(2)) return static_cast<int64_t>(random_() % 10) - 3;
    if (one_in(3)) return any_of(std::array{0.5, -0.5, 1.5, 1e-45, 1e10, 1e19, 1e39, -1e308});
    const auto edge =
        static_cast<int64_t>((uint64_t{1} << any_of(std::array{8, 16, 30, 31, 32, 62, 63})) - 1);
    return one_in(4) ? -edge - 1 : edge + (edge < INT64_MAX && one_in(2));
  }

  Json any_value() {
    return any_of(std::array<Json, 8>{Json(), true, "inf", "", Object(), Json::List(), any_number(),
                                      Json::List(1 + random_() % 4, any_number())});
  }

  std::string changed(std::string text) {
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    return text;
  }

  void change_list(Json::List& list) {
    if (list.empty()) return list.push_back(any_value());
    const auto place = list.begin() + static_cast<ptrdiff_t>(random_() % list.size());
    one_in(2) ? list.erase(place) : list.insert(place, Json(any_of(list)));
  }

  void change_object(Object& object) {
    const OpDef* op = object["op"].is_text() ? find_op(object["op"].text()) : nullptr;
    if (op && !op->attributes.empty() && one_in(2)) {
      const Field& field = any_of(op->attributes);
      object.set(field.name, field.choices.empty() ? any_value() : any_of(field.choices));
    } else if (!object.empty() && one_in(2)) {
      object.erase(std::string(any_of(std::span(object)).key));
    } else {
      const Place other = any_of(places_in(donor_));
      object.set(one_in(2) ? other.key : changed(other.key), *other.value);
    }
  }

  std::mt19937 random_;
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
  return input->write({data, room});
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* data, size_t size, const char* donor_data,
                                            size_t donor_size, char* out, size_t room,
                                            uint32_t seed) {
  using namespace dagweft::fuzz;
  std::optional<JsonInput> input = json_input({data, size});
  const std::optional<JsonInput> donor = json_input({donor_data, donor_size});
  if (!input || !donor) return 0;
  JsonMutator(input->json, donor->json, seed).replace_from_donor();
  return input->write({out, room});
}
// NOLINTEND(readability-identifier-naming)
