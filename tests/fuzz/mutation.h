#pragma once

#include <cstdint>
#include <string>

namespace enginebench::test {

// With up to three changes that the key draws. Some keep a text's syntax, to get past its parser.
std::string mutated(std::string input, uint64_t key);

}  // namespace enginebench::test
