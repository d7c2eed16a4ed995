// libFuzzer's entry points for the parser that PARSER names. tools/scripts/fuzz.sh builds and runs
// them.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "tests/fuzz/mutation.h"
#include "tests/fuzz/parsers.h"

using namespace enginebench::test;

namespace {

const Parser& parser() {
  static const std::vector<Parser> parsers = all_parsers();
  return *std::ranges::find(parsers, PARSER, &Parser::name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// The corpus, which is the last argument, starts from the examples.
int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  if (!is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& example : parser().examples())
    std::ofstream(corpus / fmt::format("example_{}", ++number), std::ios::binary) << example;
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::string input = mutated({data, data + size}, seed).substr(0, most);
  std::ranges::copy(input, data);
  return input.size();
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const TemporaryFolder folder;
  parser().accepts({data, data + size}, folder);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
