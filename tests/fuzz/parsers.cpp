#include "tests/fuzz/parsers.h"

#include "core/error.h"

namespace enginebench::test {

bool Parser::accepts(const std::string& input, const TemporaryFolder& folder) const {
  try {
    read(input, folder);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Parser> all_parsers() {
  std::vector<Parser> parsers = data_parsers();
  for (const Parser& parser : result_parsers()) parsers.push_back(parser);
  parsers.insert(parsers.end(), {checkpoint_parser(), flag_parser(), csv_parser(), config_parser(),
                                 onnx_parser(), car_parser(), tflite_parser()});
  return parsers;
}

}  // namespace enginebench::test
