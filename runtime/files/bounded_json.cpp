#include "runtime/files/bounded_json.h"

#include <fmt/format.h>

#include <array>

#include "runtime/files/json.h"
#include "runtime/host/memory_budget.h"

namespace enginebench {
namespace {

constexpr int kMostLevels = 64;  // copying or printing a value recurses
constexpr int64_t kMostValues = int64_t{1} << 24;
constexpr int64_t kMostKeyBytes = 1024;
constexpr int64_t kMostOrderedKeys = 1024;  // each is found by a search through the others

void require_within(int64_t count, int64_t most, const char* what) {
  if (count > most) throw JsonTooLarge(fmt::format("it has more than {} {}", most, what));
}

// Where the string that opens at `start` closes.
size_t end_of_string(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

void check_json_limits(std::string_view text, int64_t most_keys) {
  std::array<int64_t, kMostLevels + 1> keys{};
  int level = 0;
  int64_t values = 0;
  int64_t blocks = 0;  // on the heap
  int64_t string_bytes = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      const size_t end = end_of_string(text, at);
      string_bytes = static_cast<int64_t>(end - at - 1);
      at = end;
      ++blocks;
    } else if (letter == '[' || letter == '{') {
      require_within(++level, kMostLevels, "levels of nesting");
      keys[level] = 0;
      ++blocks;
      ++values;
    } else if (letter == ']' || letter == '}') {
      level = std::max(level - 1, 0);
    } else if (letter == ':') {
      require_within(++keys[level], most_keys, "keys in one object");
      require_within(string_bytes, kMostKeyBytes, "bytes in one key");
    } else if (letter == ',') {
      ++values;
    }
  }
  require_within(values, kMostValues, "values");
  // The library needs memory even to free a value, so it must not run out half-way.
  constexpr int64_t kWorthAsking = int64_t{16} << 20;
  const int64_t bytes = 64 * values + 96 * blocks + 2 * std::ssize(text);
  if (bytes > kWorthAsking) MemoryBudget().require(bytes, "a JSON document");
}

Json parse_ordered_json(std::string_view text) {
  check_json_limits(text, kMostOrderedKeys);
  return Json::parse(text);
}

}  // namespace enginebench
