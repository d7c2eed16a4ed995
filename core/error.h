#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace enginebench {

enum class ExitCode {
  done = 0,
  check_failed = 1,
  bad_input = 2,
  unavailable = 3,
  diverged = 4,
  interrupted = 130,
  terminated = 143,
};

// A failure that the user can act on. The message names the cause and the remedy.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

template <typename... Args>
Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::unavailable, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace enginebench
