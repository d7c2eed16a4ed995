#include "tests/fuzz/mutation.h"

#include <algorithm>
#include <string_view>

#include "core/random.h"

namespace enginebench::test {
namespace {

constexpr std::string_view kValues[] = {"0",
                                        "-1",
                                        "1",
                                        "2",
                                        "0.5",
                                        "1e-320",
                                        "1e38",
                                        "1e308",
                                        "-1e308",
                                        "1e999",
                                        "nan",
                                        "NaN",
                                        "65536",
                                        "2147483647",
                                        "-2147483648",
                                        "4294967296",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "18446744073709551615",
                                        "null",
                                        "true",
                                        "\"\"",
                                        "\"x\"",
                                        "[]",
                                        "{}",
                                        "[0]",
                                        "[[]]",
                                        "[{}]",
                                        "\xff",
                                        ""};
constexpr std::string_view kBinaryValues[] = {{"\0\0\0\0", 4},
                                              "\xff\xff\xff\xff",
                                              "\x7f\xff\xff\xff",
                                              "\xff\xff\x7f\x7f",
                                              "\x01\x01\x01\x80"};

// Of the number, word, string or bracket that starts there.
size_t end_of_value(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    if (text[at] == '[' || text[at] == '{') ++depth;
    if ((text[at] == ']' || text[at] == '}') && depth-- == 0) break;
    if (depth == 0 && (text[at] == ',' || text[at] == '\n')) break;
  }
  return at;
}

void mutate(std::string& text, uint64_t key) {
  int64_t draws = 0;
  const auto below = [&](size_t bound) {
    return static_cast<size_t>(random_below(key, draws++, static_cast<int64_t>(bound)));
  };
  const size_t at = below(text.size());
  const size_t length = 1 + below(std::min<size_t>(text.size() - at, 64));
  const size_t mark = text.find_first_of(":=[(,", at);
  const size_t kind = below(10);
  if (kind == 0) {
    text[at] = static_cast<char>(below(256));
  } else if (kind == 1) {
    text.erase(at, below(4) == 0 ? std::string::npos : length);
  } else if (kind == 2) {
    text.insert(at, text.substr(at, length));
  } else if (kind == 3 || mark == std::string::npos) {
    text.replace(at, 4, kBinaryValues[below(std::size(kBinaryValues))]);
  } else {
    text.replace(mark + 1, end_of_value(text, mark + 1) - mark - 1,
                 kValues[below(std::size(kValues))]);
  }
}

}  // namespace

std::string mutated(std::string input, uint64_t key) {
  for (int64_t left = random_below(key, 0, 3); left >= 0 && !input.empty(); --left)
    mutate(input, derive_key(key, left + 1));
  return input;
}

}  // namespace enginebench::test
