#include "runtime/data/tables/cell_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/names.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

std::string with_plain_spaces(std::string_view cell) {
  std::string text(cell);
  for (const char* space : {"\u00A0", "\u202F", "\u2009"}) replace_all(text, space, " ");
  return text;
}

// Removes one of the signs from either end, with the spaces beside it.
bool strip_sign(std::string_view& text, std::initializer_list<std::string_view> signs) {
  const size_t before = text.size();
  for (const std::string_view sign : signs) {
    if (text.starts_with(sign)) {
      text.remove_prefix(sign.size());
    } else if (text.ends_with(sign)) {
      text.remove_suffix(sign.size());
    }
    if (text.size() < before) break;
  }
  const bool found = text.size() < before;
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return found;
}

// As C writes it. Empty if a mark stands where it cannot divide thousands.
std::string without_grouping(std::string_view text, DecimalMark mark) {
  const char decimal = mark == DecimalMark::point ? '.' : ',';
  const std::string_view grouping = mark == DecimalMark::point ? ", '" : ". '";
  const std::string_view whole = text.substr(0, text.find(decimal));
  std::string digits;
  for (size_t start = 0; start <= whole.size();) {
    const size_t end = std::min(whole.find_first_of(grouping, start), whole.size());
    const size_t size = end - start;
    const bool is_last = end == whole.size();
    // India groups by two above the thousands.
    const bool fits = start == 0 ? is_last || (size >= 1 && size <= 3 && whole[0] != '0')
                                 : size == 3 || (size == 2 && !is_last && whole[end] == ',');
    if (!fits) return "";
    digits += whole.substr(start, size);
    start = end + 1;
  }
  if (whole.size() < text.size()) digits.append(".").append(text.substr(whole.size() + 1));
  return digits;
}

}  // namespace

std::optional<double> number_in(std::string_view cell, DecimalMark mark) {
  constexpr size_t kLongestNumber = 100;
  if (cell.size() > kLongestNumber) return std::nullopt;
  std::string plain = with_plain_spaces(cell);
  replace_all(plain, "\u2019", "'");
  std::string_view text = plain;
  // Accountants put a negative amount in brackets.
  bool is_negative = text.starts_with('(') && text.ends_with(')');
  if (is_negative) text = text.substr(1, text.size() - 2);
  is_negative = is_negative || strip_sign(text, {"-", "\u2212"});
  const bool is_percent = strip_sign(text, {"%"});
  strip_sign(text, {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9"});
  is_negative = is_negative || strip_sign(text, {"-", "\u2212"});
  if (text.starts_with('+') || text.starts_with('\'')) text.remove_prefix(1);

  const std::string digits = without_grouping(text, mark);
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !(value >= 0 && value < 1e30)) return std::nullopt;
  return (is_negative ? -value : value) / (is_percent ? 100 : 1);
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"};
  return cell.size() <= 4 && std::ranges::count(kWords, lower_case(cell)) > 0;
}

std::string plain_spelling(std::string_view cell) {
  std::string text = lower_case(escaped(with_plain_spaces(cell)));
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '_'; });
  return text;
}

}  // namespace enginebench
