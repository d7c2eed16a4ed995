#include "runtime/stop_signal.h"

#include <atomic>
#include <csignal>

namespace enginebench {
namespace {

std::atomic<int> received{0};

void remember(int signal) { received.store(signal); }

}  // namespace

void catch_stop_signals() {
  struct sigaction action = {};
  action.sa_handler = remember;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

std::optional<ExitCode> stop_requested() {
  const int signal = received.load(std::memory_order_relaxed);
  if (signal == 0) return std::nullopt;
  return signal == SIGINT ? ExitCode::interrupted : ExitCode::terminated;
}

}  // namespace enginebench
