#include "core/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/error.h"

namespace enginebench {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::string join(std::span<const std::string_view> names) {
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string suggestion(std::string_view typed, std::span<const std::string_view> names,
                       std::string_view prefix) {
  const std::string lowered = lower_case(typed);
  std::string_view nearest;
  size_t least = std::max<size_t>(2, typed.size() / 2) + 1;
  for (const std::string_view name : names) {
    const bool is_part = lowered.size() >= 3 && name.find(lowered) != std::string_view::npos;
    const size_t distance = std::min(edit_distance(lowered, name), is_part ? 2 : least);
    if (distance >= least) continue;
    least = distance;
    nearest = name;
  }
  return nearest.empty() ? "" : fmt::format("; did you mean {}{}?", prefix, nearest);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lowered;
}

size_t choose(std::string_view what, std::string_view typed,
              std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(typed));
  if (found != names.end()) return found - names.begin();
  const std::string hint = suggestion(typed, names);
  throw bad_input("unknown {} '{}'{} The choices are {}", what, typed, hint.empty() ? "." : hint,
                  join(names));
}

}  // namespace enginebench
