#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <utility>

#include "enginebench/error.h"

namespace enginebench {

// Is told what the user should know, and what is no failure.
using Notify = std::function<void(const std::string&)>;

template <typename... Args>
Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::unavailable, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace enginebench
