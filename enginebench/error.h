#pragma once

#include <stdexcept>
#include <string>

namespace enginebench {

// The values are the exit codes of the command.
enum class ExitCode {
  done = 0,
  check_failed = 1,
  bad_input = 2,    // an argument or a file
  unavailable = 3,  // the device, precision, memory or disk space
  diverged = 4,     // the loss stopped being finite
  hung_up = 129,
  interrupted = 130,
  output_closed = 141,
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

}  // namespace enginebench
