#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace enginebench::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Outcome {
  int exit_code;  // 128 + the signal, if one killed it
  std::string out;
  std::string err;
};

class Process {
 public:
  explicit Process(const Words& command);

  // Returns once stdout or stderr holds that text, and throws if it never does.
  void wait_for_output(const std::string& text) const;
  int id() const { return id_; }
  void send(int signal) const;
  Outcome finish() const;

 private:
  TemporaryFolder folder_;
  int id_ = 0;
};

// Found relative to the tests, so that they also run from a bundle.
std::filesystem::path program_path();

// The command line that starts enginebench, behind `wrapper` if there is one.
Words command_line(const Words& arguments, const Words& wrapper = {});

Outcome run(const Words& arguments, const Words& wrapper = {});

// Adds --json=-, and throws unless the run succeeds.
nlohmann::json run_json(Words arguments, const Words& wrapper = {});

}  // namespace enginebench::test
