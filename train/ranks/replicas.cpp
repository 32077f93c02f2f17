#include <dagweft/train/ranks/replicas.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <dagweft/data/files.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

Object describe_entries(const std::vector<ArrayEntry>& entries) {
  std::vector<Member> members;
  members.reserve(entries.size());
  for (const ArrayEntry& entry : entries) {
    members.push_back(
        {entry.name, Object{{"shape", entry.shape}, {"dtype", to_string(entry.dtype)}}});
  }
  return Object(std::move(members));
}

// Rank 1 asks on behalf of all ranks. It sends each name, and then an empty one to finish.

void serve_arrays(Ranks& ranks, const ArraySource& source) {
  leaders_object(ranks, describe_entries(source.entries));
  for (std::string name = ranks.from(1, {}); !name.empty(); name = ranks.from(1, {})) {
    const Array array = source.read(name);
    ranks.from(0, std::string(bytes_of(array.bytes())));
  }
}

void fetch_arrays(Ranks& ranks, const std::function<void(const ArraySource&)>& take) {
  ArraySource source;
  std::map<std::string, size_t> places;
  for (const Member& entry : leaders_object(ranks, {})) {
    places[entry.key] = source.entries.size();
    source.entries.push_back(
        {entry.key, entry.value["shape"].integers(), parse_dtype(entry.value["dtype"].text())});
  }
  source.read = [&](const std::string& name) {
    const ArrayEntry& entry = source.entries[places.at(name)];
    Array array(entry.shape, entry.dtype);
    ranks.from(1, name);
    const std::string bytes = ranks.from(0, {});
    std::ranges::copy(std::as_bytes(std::span(bytes)), array.bytes().begin());
    return array;
  };
  take(source);
  ranks.from(1, {});
}

}  // namespace

void require_same(Ranks& ranks, const std::string& own, std::string_view what) {
  if (ranks.from(0, own) == own) return;
  throw Error(Code::ranks, fmt::format("{} differs from that of rank 0", what), {},
              "give every rank the same arguments and every host the same files, or set "
              "DAGWEFT_MPI=0 if each task is a job of its own");
}

void require_same_model(Ranks& ranks, const Document& document) {
  if (ranks.size() == 1) return;
  Object model = self_contained(document).root.object();
  if (Member* const data = model.find("data"); data && data->value.is_object()) {
    for (const char* key : {"train", "validation", "test"}) data->value.object().erase(key);
  }
  require_same(ranks, to_string(model), "the model");
}

void require_same_data(Ranks& ranks, const Dataset& train,
                       const std::optional<Dataset>& validation) {
  if (ranks.size() == 1) return;
  require_same(ranks, std::to_string(train.fingerprint()), "the training data");
  require_same(ranks, validation ? std::to_string(validation->fingerprint()) : "",
               "the validation data");
}

Object leaders_object(Ranks& ranks, const Object& own) {
  if (ranks.size() == 1) return own;
  return parse_json({"a message from rank 0", ranks.from(0, to_string(own))}).object();
}

void hand_out(Ranks& ranks, const std::function<ArraySource()>& offer,
              const std::function<void(const ArraySource&)>& take) {
  if (ranks.size() == 1) return;
  ranks.leads() ? serve_arrays(ranks, offer()) : fetch_arrays(ranks, take);
}

}  // namespace dagweft
