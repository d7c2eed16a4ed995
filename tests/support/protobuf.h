#pragma once

#include <cstdint>
#include <string>

// Protobuf's wire format by hand, for files that our writer does not make.
namespace enginebench::test::protobuf {

inline std::string varint(int64_t value) {
  std::string bytes;
  auto rest = static_cast<uint64_t>(value);
  for (; rest > 127; rest >>= 7U) bytes += static_cast<char>(rest | 128U);
  return bytes + static_cast<char>(rest);
}

inline std::string number(int tag, int64_t value) { return varint(8 * tag) + varint(value); }

inline std::string field(int tag, const std::string& bytes) {
  return varint(8 * tag + 2) + varint(std::ssize(bytes)) + bytes;
}

}  // namespace enginebench::test::protobuf
