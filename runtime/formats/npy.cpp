#include "runtime/formats/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "core/error.h"

namespace enginebench {
namespace {

using Kind = ScalarType::Kind;

constexpr int64_t kMostDictionaryBytes = 65536;

// The header is a Python dictionary with three known keys.
class Header {
 public:
  explicit Header(ByteSource& source) : name_(source.name()) {
    std::array<char, 8> start{};
    source.read(std::as_writable_bytes(std::span(start)));
    if (std::string_view(start.data(), 6) != kNpyMagic || start[6] < 1 || start[6] > 3) fail();
    uint32_t length = 0;
    source.read(std::as_writable_bytes(std::span(&length, 1)).first(start[6] == 1 ? 2 : 4));
    if (length > kMostDictionaryBytes) fail("claims a header of over 64 KiB");
    text_.resize(length);
    source.read(std::as_writable_bytes(std::span(text_)));
    std::erase(text_, ' ');
    std::ranges::replace(text_, '"', '\'');
  }

  ScalarType type() const {
    const std::string_view value = after("descr");
    for (const auto& [letter, kind] : {std::pair{'u', Kind::unsigned_integer},
                                       {'b', Kind::boolean},
                                       {'i', Kind::signed_integer},
                                       {'f', Kind::floating}}) {
      for (int64_t size = kind == Kind::floating ? 2 : 1; size <= 8; size *= 2) {
        for (const char order : {'<', '>', '|', '='}) {
          if (value.starts_with(fmt::format("'{}{}{}'", order, letter, size))) {
            return {kind, size, order == '>'};
          }
        }
      }
    }
    throw bad_input(
        "{} holds objects, text or records, not plain numbers; save it with "
        ".astype('float32'), and give classes as numbers from 0",
        name_);
  }

  bool first_axis_fastest() const {
    const std::string_view value = after("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) fail();
    return value.starts_with("True");
  }

  Shape shape() const {
    std::string_view rest = after("shape");
    const auto skip = [&](char letter) {
      const bool found = rest.starts_with(letter);
      if (found) rest.remove_prefix(1);
      return found;
    };
    if (!skip('(')) fail();
    Shape shape;
    while (!skip(')')) {
      const auto [end, error] = std::from_chars(rest.begin(), rest.end(), shape.emplace_back());
      if (error != std::errc{} || shape.back() < 0) fail();
      if (shape.size() > kMostAxes) fail("has more than 8 axes");
      rest = {end, rest.end()};
      skip('L');  // from Python 2
      skip(',');
    }
    return shape;
  }

 private:
  std::string_view after(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const size_t at = text_.find(label);
    if (at == std::string::npos) fail();
    return std::string_view(text_).substr(at + label.size());
  }
  [[noreturn]] void fail(const char* cause = "has no valid NPY header") const {
    throw bad_input("{} {}; save it again with NumPy", name_, cause);
  }

  std::string name_;
  std::string text_;
};

void reverse_axis_order(Array& array) {
  std::vector<std::byte> reordered(array.bytes.size());
  const int64_t count = array.size();
  for (int64_t from = 0; from < count; ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (const int64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&reordered[to * array.type.size], &array.bytes[from * array.type.size],
                array.type.size);
  }
  array.bytes = std::move(reordered);
}

}  // namespace

Shape read_npy_shape(ByteSource& source) { return Header(source).shape(); }

Array read_npy(ByteSource& source, const MemoryBudget& budget) {
  const Header header(source);
  const ScalarType type = header.type();
  Array array = read_array(source, header.shape(), type, budget);
  if (header.first_axis_fastest()) {
    budget.require(std::ssize(array.bytes), source.name());
    reverse_axis_order(array);
  }
  return array;
}

std::string npy_header(std::string_view type, const Shape& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, extents);
  constexpr int64_t kPrefixBytes = 10;
  text.resize(round_up(kPrefixBytes + std::ssize(text) + 1, 64) - kPrefixBytes, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic) + version_and_length + text;
}

}  // namespace enginebench
