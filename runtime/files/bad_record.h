#pragma once

#include <stdexcept>

namespace enginebench {

// One example cannot be used, and the others may well be. The text is the kind of fault, in words
// that fit after a count, such as "missing image".
struct BadRecord : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace enginebench
