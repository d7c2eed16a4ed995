#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"

namespace enginebench::test {

// A reader of untrusted bytes, with what the commands then do with the result.
struct Parser {
  std::string_view name;
  void (*read)(const std::string& input, const TemporaryFolder& folder);
  std::vector<std::string> (*examples)();  // all of which it accepts

  // Anything but a result or an Error is a finding.
  bool accepts(const std::string& input, const TemporaryFolder& folder) const;
};

std::vector<Parser> all_parsers();

// The parts of that list.
std::vector<Parser> data_parsers();
std::vector<Parser> result_parsers();
Parser csv_parser();
Parser config_parser();
Parser car_parser();
Parser tflite_parser();
Parser checkpoint_parser();
Parser flag_parser();
Parser onnx_parser();

}  // namespace enginebench::test
