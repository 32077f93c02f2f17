#include <doctest/doctest.h>

#include <vector>

#include <dagweft/backend/onednn/memory/guards.hpp>

namespace dagweft::onednn {
namespace {

/// As oneDNN's generated code would.
[[gnu::no_sanitize_address]] void write_unseen(std::byte* place) { *place = {}; }

TEST_CASE("guards: a write just past a buffer is noticed") {
  constexpr int64_t buffer_bytes = 20;
  std::vector<std::byte> arena(buffer_bytes + guard_bytes);
  const auto write_at = [&](int64_t offset) {
    raise_guards(arena.data(), {&buffer_bytes, 1});
    write_unseen(arena.data() + offset);
    lower_guards(arena.data(), {&buffer_bytes, 1});
  };
  CHECK_NOTHROW(write_at(buffer_bytes - 1));
  CHECK_THROWS_WITH(write_at(buffer_bytes), doctest::Contains("past the end"));
}

}  // namespace
}  // namespace dagweft::onednn
