#include "runtime/formats/idx.h"

#include <array>

#include "core/error.h"

namespace enginebench {
namespace {

using Kind = ScalarType::Kind;

std::optional<ScalarType> type_of(char code) {
  switch (code) {
    case 0x08:
      return {{Kind::unsigned_integer, 1}};
    case 0x09:
      return {{Kind::signed_integer, 1}};
    case 0x0B:
      return {{Kind::signed_integer, 2, true}};
    case 0x0C:
      return {{Kind::signed_integer, 4, true}};
    case 0x0D:
      return {{Kind::floating, 4, true}};
    case 0x0E:
      return {{Kind::floating, 8, true}};
    default:
      return std::nullopt;
  }
}

std::pair<Shape, ScalarType> read_idx_header(ByteSource& source) {
  std::array<char, 4> magic{};
  source.read(std::as_writable_bytes(std::span(magic)));
  if (!is_idx({magic.data(), magic.size()})) {
    throw bad_input("{} is not an IDX file, whatever its name; copy or download it again",
                    source.name());
  }
  Shape shape(magic[3]);
  for (int64_t& extent : shape) {
    std::array<std::byte, 4> word{};
    source.read(word);
    extent = static_cast<int64_t>(ScalarType{Kind::unsigned_integer, 4, true}.decode(word.data()));
  }
  return {shape, *type_of(magic[2])};
}

}  // namespace

bool is_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && type_of(start[2]) &&
         start[3] >= 1 && start[3] <= 4;
}

Shape read_idx_shape(ByteSource& source) { return read_idx_header(source).first; }

Array read_idx(ByteSource& source, const MemoryBudget& budget) {
  const auto [shape, type] = read_idx_header(source);
  return read_array(source, shape, type, budget);
}

}  // namespace enginebench
