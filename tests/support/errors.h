#pragma once

#include <gmock/gmock.h>

#include "core/error.h"

namespace enginebench::test {

// Matches a function that throws an Error with that code, and that text in its message.
inline auto fails_with(const std::string& text, ExitCode code = ExitCode::bad_input) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::code, code),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(text))));
}

}  // namespace enginebench::test
