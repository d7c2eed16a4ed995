#include "runtime/files/lenient_json.h"

#include <sstream>

#include "runtime/files/bounded_json.h"
#include "runtime/files/json.h"
#include "runtime/files/text.h"

namespace enginebench {
namespace {

std::string with_nulls_for_non_numbers(std::string_view text) {
  std::string mended;
  bool in_string = false;
  while (!text.empty()) {
    size_t word = 0;
    for (const std::string_view each : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(each)) word = each.size();
    }
    const size_t length = word > 0 ? word : text[0] == '\\' ? std::min<size_t>(2, text.size()) : 1;
    if (text[0] == '"') in_string = !in_string;
    mended += word > 0 ? "null" : text.substr(0, length);
    text.remove_prefix(length);
  }
  return mended;
}

bool is_within_limits(std::string_view text) {
  try {
    check_json_limits(text);
    return true;
  } catch (const JsonTooLarge&) {
    return false;
  }
}

// Returns whether it came to the end.
bool read_sequence(std::istringstream stream, const std::function<void(const SortedJson&)>& visit) {
  for (SortedJson value; !(stream >> std::ws).eof(); visit(value)) {
    try {
      stream >> value;
    } catch (const SortedJson::exception&) {
      return false;
    }
  }
  return true;
}

}  // namespace

SortedJson parse_lenient_json(std::string_view text) {
  if (!is_within_limits(text)) return SortedJson::value_t::discarded;
  SortedJson value = SortedJson::parse(text, nullptr, false);
  if (value.is_discarded())
    value = SortedJson::parse(with_nulls_for_non_numbers(text), nullptr, false);
  return value;
}

void for_each_json_value(std::string_view text,
                         const std::function<void(const SortedJson&)>& visit) {
  const std::string mended = with_nulls_for_non_numbers(text);
  if (is_within_limits(mended) &&
      read_sequence(std::istringstream(mended), [](const SortedJson&) {})) {
    read_sequence(std::istringstream(mended), visit);
    return;
  }
  for (Lines lines(text); const auto line = lines.next();) {
    if (const SortedJson value = parse_lenient_json(*line); !value.is_discarded()) visit(value);
  }
}

}  // namespace enginebench
