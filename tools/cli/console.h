#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string_view>

#include "core/backend.h"
#include "core/error.h"
#include "core/stopwatch.h"

namespace enginebench::cli {

// Results go to stdout, unless JSON has claimed it. Notes and progress go to stderr.
class Console {
 public:
  explicit Console(bool json_on_stdout);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_progress(); }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    write(results_, fmt::format(format, std::forward<Args>(args)...));
  }
  // A header's line, with the value in column 14.
  void field(std::string_view name, std::string_view value) {
    line("{:<12} {}", fmt::format("{}:", name), value);
  }
  void note(std::string_view text) { write(stderr, fmt::format("enginebench: {}", text)); }
  Notify notifier() {
    return [this](const std::string& text) { note(text); };
  }
  void json(std::string_view document) { write(stdout, document); }
  // A run that has something to save goes on to that if stdout fails. This throws afterwards,
  // unless the reader has just gone away.
  void require_written() const;
  // For replicas other than the first.
  void mute() { is_mute_ = true, on_terminal_ = false; }
  bool is_mute() const { return is_mute_; }

  bool shows_results_on_terminal() const;

  void profile(const std::vector<OpTiming>& timings);

  // A bar with the time left, on a terminal only. The clock starts at the first call.
  void progress(double share_done);
  // Lets another bar begin.
  void end_progress() {
    clear_progress();
    progress_clock_.reset();
    last_drawn_ = 0;
  }

 private:
  void write(std::FILE* stream, std::string_view text);
  void clear_progress();

  std::FILE* results_;
  bool on_terminal_;
  int write_error_ = 0;
  bool is_mute_ = false;
  bool bar_is_shown_ = false;
  std::optional<Stopwatch> progress_clock_;
  double first_share_ = 0;
  double last_drawn_ = 0;
};

// Such as "12 s" or "3 min".
std::string format_duration(double seconds);

std::string with_commas(int64_t number);

}  // namespace enginebench::cli
