#include "runtime/host/stop_signal.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

namespace enginebench {
namespace {

std::atomic<int> received{0};
std::optional<int> agreed;
bool is_catching = false;

std::atomic<int64_t> received_at_ms{0};

// A hang-up or a closed pipe may follow another signal, and says nothing of the user's patience.
void remember_first(int signal) {
  int none = 0;
  received.compare_exchange_strong(none, signal);
}

// `timeout` and some shells deliver one request twice, so only a later signal counts as a second.
void remember(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
  int64_t first_ms = 0;
  if (received_at_ms.compare_exchange_strong(first_ms, now_ms)) {
    remember_first(signal);
  } else if (now_ms - first_ms > 500) {
    // A replica dies of the signal, which tells its supervisor to end the others.
    if (agreed && std::signal(signal, SIG_DFL) != SIG_ERR && raise(signal) == 0) return;
    _exit(128 + signal);
  }
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action = {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  action.sa_handler = remember_first;
  sigaction(SIGPIPE, &action, nullptr);
  // Under nohup, a hang-up is meant to change nothing.
  struct sigaction hang_up = {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  is_catching = true;
}

bool stop_for_lost_output() {
  if (is_catching) remember_first(SIGPIPE);
  return is_catching;
}

void stop_only_by_agreement() { agreed = 0; }

int received_stop_signal() { return received.load(std::memory_order_relaxed); }

void agree_to_stop(int signal) { agreed = signal; }

std::optional<ExitCode> stop_requested() {
  const int signal = agreed.value_or(received_stop_signal());
  if (signal == 0) return std::nullopt;
  return static_cast<ExitCode>(128 + signal);
}

}  // namespace enginebench
