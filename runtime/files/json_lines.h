#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// JSON as Python writes it, and as editors and power cuts leave it: with a byte-order mark, any
// line ends, blank lines, NUL padding, and NaN or Infinity, which become null.
namespace enginebench {

// Discarded if it does not parse.
nlohmann::json parse_lenient_json(std::string text);

struct TextLine {
  int64_t number;  // from 1
  std::string text;
};

// Without the blank ones.
std::vector<TextLine> lines_of(std::string text);

// The values of a file that holds several, on a line each or not. Those that do not parse are left
// out.
std::vector<nlohmann::json> parse_json_sequence(const std::string& text);

}  // namespace enginebench
