#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace enginebench {

// Throws if it cannot be read, or is larger than `what` (such as "a result") may be.
std::string read_text(const std::filesystem::path& path, int64_t most_bytes, std::string_view what);

// From UTF-8, UTF-16 or UTF-32, without the byte-order mark. Bytes of another 8-bit encoding stay
// as they are, since they may spell a file's name.
std::string to_utf8(std::string bytes);

// The same without NULs, which a power cut leaves in a file that was being written.
std::string decoded_text(std::string text);

std::string_view trimmed(std::string_view text);

// Goes through the lines of a text that are not blank, whatever ends them.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next();
  // Of the last one, from 1.
  int64_t number() const { return number_; }

 private:
  std::string_view rest_;
  int64_t number_ = 0;
};

}  // namespace enginebench
