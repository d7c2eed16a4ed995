#include "runtime/files/json_lines.h"

#include <sstream>

namespace enginebench {
namespace {

using Json = nlohmann::json;

// Without its NULs, the ASCII that Python writes also reads when Notepad has saved it as UTF-16.
void remove_padding(std::string& text) {
  std::erase(text, '\0');
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (text.starts_with(mark)) text.erase(0, mark.size());
  }
}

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

}  // namespace

Json parse_lenient_json(std::string text) {
  remove_padding(text);
  Json value = Json::parse(text, nullptr, false);
  if (value.is_discarded()) value = Json::parse(with_nulls_for_non_numbers(text), nullptr, false);
  return value;
}

std::vector<TextLine> lines_of(std::string text) {
  remove_padding(text);
  std::vector<TextLine> lines;
  int64_t number = 1;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = std::string_view(text).substr(start, end - start);
    if (line.find_first_not_of(" \t") != std::string::npos)
      lines.push_back({number, std::string(line)});
    if (text.compare(end, 2, "\r\n") != 0) ++number;
  }
  return lines;
}

std::vector<Json> parse_json_sequence(const std::string& text) {
  std::vector<Json> values;
  std::string whole = text;
  remove_padding(whole);
  try {
    for (std::istringstream stream(with_nulls_for_non_numbers(whole)); !(stream >> std::ws).eof();)
      stream >> values.emplace_back();
  } catch (const Json::exception&) {
    values.clear();
    for (const TextLine& line : lines_of(text)) values.push_back(parse_lenient_json(line.text));
    std::erase_if(values, [](const Json& value) { return value.is_discarded(); });
  }
  return values;
}

}  // namespace enginebench
