#include "tools/cli/flag_value.h"

#include <glob.h>

#include <cfloat>
#include <charconv>
#include <cmath>

#include "core/error.h"

namespace enginebench::cli {
namespace {

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// NaN, which fails every range check, unless it is a number that fp32 can hold.
double real(std::string_view text) {
  const double number = parse<double>(text).value_or(NAN);
  return std::abs(number) <= FLT_MAX ? number : NAN;
}

}  // namespace

void FlagValue::refuse(std::string_view expected) const {
  throw bad_input("--{} takes {}, not '{}'", flag_, expected, text_);
}

bool FlagValue::boolean() const {
  const std::string word = lower_case(text_);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  refuse("true or false");
}

int64_t FlagValue::integer(int64_t lowest, int64_t highest) const {
  const auto number = parse<int64_t>(text_);
  if (number && *number >= lowest && *number <= highest) return *number;
  refuse(number && *number < lowest ? fmt::format("a whole number of {} or more", lowest)
                                    : fmt::format("a whole number from {} to {}", lowest, highest));
}

double FlagValue::number() const {
  if (!std::isnan(real(text_))) return real(text_);
  refuse("a number");
}

double FlagValue::positive() const {
  if (real(text_) > 0) return real(text_);
  refuse("a number above 0");
}

double FlagValue::non_negative() const {
  if (real(text_) >= 0) return real(text_);
  refuse("a number of 0 or more");
}

double FlagValue::fraction() const {
  if (real(text_) >= 0 && static_cast<float>(real(text_)) < 1) return real(text_);
  refuse("a number from 0 to below 1");
}

int64_t FlagValue::bytes() const {
  std::string text = lower_case(text_);
  if (text.ends_with('b')) text.resize(text.size() - (text.ends_with("ib") ? 2 : 1));
  const size_t unit = text.empty() ? std::string::npos : std::string_view("kmgt").find(text.back());
  if (unit != std::string::npos) text.pop_back();
  const double bytes = std::ldexp(real(text), 10 * static_cast<int>(unit + 1));
  if (bytes >= 1 && bytes < 0x1p60) return static_cast<int64_t>(bytes);
  refuse("a size such as 512M or 4G");
}

ImageSize FlagValue::image_size() const {
  const size_t cross = text_.find_first_of("xX");
  const int64_t height = parse<int64_t>(text_.substr(0, cross)).value_or(0);
  const int64_t width = parse<int64_t>(text_.substr(cross + 1)).value_or(0);  // one side is both
  if (std::min(height, width) >= 1 && std::max(height, width) <= kLargestImageSide) {
    return {height, width};
  }
  refuse(fmt::format("HEIGHTxWIDTH such as 120x160, each from 1 to {}", kLargestImageSide));
}

LearningRate FlagValue::piecewise_schedule() const {
  const std::vector<std::string_view> fields = split(text_, ';');
  LearningRate schedule{real(fields[0])};
  bool valid = fields.size() % 2 == 1 && schedule.initial >= 0;
  for (size_t i = 1; valid && i < fields.size(); i += 2) {
    const int64_t last_epoch = schedule.changes.empty() ? -1 : schedule.changes.back().epoch;
    schedule.changes.push_back({parse<int64_t>(fields[i]).value_or(-1), real(fields[i + 1])});
    valid = schedule.changes.back().epoch > last_epoch && schedule.changes.back().rate >= 0;
  }
  if (valid) return schedule;
  refuse("rates with rising whole epochs between them, such as '0.1;30;0.01;60;0.001'");
}

// A shell leaves the tilde of --flag=~/file alone.
std::filesystem::path FlagValue::path() const {
  if (text_.empty()) refuse("a path");
  const char* home = std::getenv("HOME");
  if (home != nullptr && (text_ == "~" || text_.starts_with("~/"))) {
    return home + std::string(text_.substr(1));
  }
  return text_;
}

// A shell leaves the star of --flag=data/* alone too.
std::vector<std::filesystem::path> FlagValue::matches() const {
  std::error_code unreadable;
  if (std::filesystem::exists(path(), unreadable)) return {path()};
  glob_t found = {};
  glob(path().c_str(), 0, nullptr, &found);
  std::vector<std::filesystem::path> list(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return list;
}

std::vector<std::filesystem::path> FlagValue::paths() const {
  std::vector<std::filesystem::path> list = matches();
  if (!list.empty()) return list;
  for (const std::string_view part : split(text_, ',')) {
    const FlagValue value(flag_, part);
    std::vector<std::filesystem::path> found = value.matches();
    if (found.empty() && part.find_first_of("*?") != std::string_view::npos)
      throw bad_input("no file or folder matches the wildcard pattern {}; check the path", part);
    if (found.empty()) found = {value.path()};
    list.insert(list.end(), found.begin(), found.end());
  }
  return list;
}

}  // namespace enginebench::cli
