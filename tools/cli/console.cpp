#include "tools/cli/console.h"

#include <unistd.h>

#include <cstring>

#include "core/error.h"
#include "runtime/host/stop_signal.h"

namespace enginebench::cli {

Console::Console(bool json_on_stdout)
    : results_(json_on_stdout ? stderr : stdout), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::write(std::FILE* stream, std::string_view text) {
  if (is_mute_) return;
  clear_progress();
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fputc('\n', stream);
  if ((std::fflush(stream) == 0 && std::ferror(stream) == 0) || stream != stdout ||
      write_error_ != 0)
    return;
  write_error_ = errno;
  if (!stop_for_lost_output()) require_written();
}

void Console::require_written() const {
  const bool reader_left =
      (write_error_ == EPIPE || write_error_ == EIO) && received_stop_signal() != 0;
  if (write_error_ != 0 && !reader_left)
    throw unavailable("cannot write the results to stdout: {}", std::strerror(write_error_));
}

bool Console::shows_results_on_terminal() const { return isatty(fileno(results_)) != 0; }

void Console::profile(const std::vector<OpTiming>& timings) {
  double total = 0;
  size_t layer_width = 5;
  for (const OpTiming& timing : timings) {
    total += timing.seconds;
    layer_width = std::max(layer_width, timing.layer.size());
  }
  if (total == 0) return;
  line("\n{:<{}}  {:<32}{:>10}{:>7}{:>9}  {}", "layer", layer_width, "operation", "ms/step",
       "share", "GFLOP/s", "kernel");
  for (const OpTiming& timing : timings) {
    const double rate = static_cast<double>(timing.flops) / timing.seconds / 1e9;
    line("{:<{}}  {:<32}{:>10.4f}{:>6.1f}%{:>9}  {}", timing.layer, layer_width, timing.op,
         timing.seconds * 1e3, timing.seconds / total * 100,
         timing.flops > 0 ? fmt::format("{:.1f}", rate) : "", timing.kernel);
  }
  line("{:<{}}  {:<32}{:>10.4f}", "total", layer_width, "", total * 1e3);
}

void Console::progress(double share_done) {
  constexpr double kSecondsBetweenDraws = 0.2;
  constexpr size_t kWidth = 30;
  if (!on_terminal_) return;
  if (!progress_clock_) {
    progress_clock_.emplace();
    first_share_ = share_done;
  }
  const double seconds = progress_clock_->seconds();
  if (seconds - last_drawn_ < kSecondsBetweenDraws || share_done <= first_share_) return;
  last_drawn_ = seconds;
  const std::string bar(static_cast<size_t>(std::min(share_done, 1.0) * kWidth), '#');
  const double left = seconds * std::max(1 - share_done, 0.0) / (share_done - first_share_);
  std::fputs(fmt::format("\r[{:.<{}}] {:3.0f}%, {} left\033[K", bar, kWidth, 100 * share_done,
                         format_duration(left))
                 .c_str(),
             stderr);
  bar_is_shown_ = true;
}

void Console::clear_progress() {
  if (std::exchange(bar_is_shown_, false)) std::fputs("\r\033[K", stderr);
}

std::string format_duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} hours", seconds / 3600);
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (int64_t at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, 1, ',');
  return text;
}

}  // namespace enginebench::cli
