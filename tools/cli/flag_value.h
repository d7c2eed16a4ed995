#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "core/image_size.h"
#include "core/names.h"
#include "models/learning_rate.h"

namespace enginebench::cli {

// The text given for a flag. Each reading throws an error that says what the flag takes.
class FlagValue {
 public:
  FlagValue(std::string_view flag, std::string_view text) : flag_(flag), text_(text) {}

  std::string_view flag() const { return flag_; }
  std::string_view text() const { return text_; }
  bool boolean() const;
  int64_t integer(int64_t lowest, int64_t highest = INT32_MAX) const;
  double number() const;
  double positive() const;
  double non_negative() const;
  double fraction() const;  // from 0 to below 1
  int64_t bytes() const;
  ImageSize image_size() const;
  LearningRate piecewise_schedule() const;
  std::filesystem::path path() const;
  // What exists of that name, or else of that wildcard pattern.
  std::vector<std::filesystem::path> matches() const;
  // Commas separate them, unless they are part of one that exists.
  std::vector<std::filesystem::path> paths() const;

  template <typename Enum>
  Enum one_of(std::span<const std::string_view> names) const {
    return static_cast<Enum>(choose("--" + std::string(flag_), text_, names));
  }

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  std::string_view flag_;
  std::string_view text_;
};

}  // namespace enginebench::cli
