#include "tools/results/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/stopwatch.h"
#include "runtime/files/text.h"
#include "runtime/host/stop_signal.h"
#include "tools/results/result_file.h"

namespace enginebench {
namespace {

[[noreturn]] void fail_to_start() {
  throw unavailable("cannot start a process: {}; end some others", std::strerror(errno));
}

pid_t start(const std::vector<std::string>& command, int out, int err) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const pid_t child = fork();
  if (child < 0) fail_to_start();
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); nothing >= 0)
    dup2(nothing, STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  execvp(arguments[0], arguments.data());
  _exit(127);
}

}  // namespace

std::string ChildResult::failure() const {
  constexpr std::string_view kPrefix = "enginebench: error: ";
  if (exit_code == 128 + SIGKILL) return "it was killed, most likely for lack of memory";
  if (exit_code > 128) return fmt::format("it ended by signal {}", exit_code - 128);
  std::string last;
  for (Lines lines(err); const auto line = lines.next();) last = *line;
  if (last.empty()) return fmt::format("it exited with code {}", exit_code);
  return last.starts_with(kPrefix) ? last.substr(kPrefix.size()) : last;
}

ExitCode ChildResult::failure_code() const {
  if (exit_code == 126 || exit_code == 127) return ExitCode::bad_input;  // a shell found no program
  return exit_code >= 2 && exit_code <= 4 ? static_cast<ExitCode>(exit_code)
                                          : ExitCode::unavailable;
}

ChildResult run_child(const std::vector<std::string>& command, double most_seconds) {
  const Stopwatch watch;
  int out[2];
  int err[2];
  if (pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0) fail_to_start();
  const pid_t child = start(command, out[1], err[1]);
  close(out[1]);
  close(err[1]);

  ChildResult result;
  std::string* texts[] = {&result.out, &result.err};
  pollfd ends[] = {{out[0], POLLIN, 0}, {err[0], POLLIN, 0}};
  while ((ends[0].fd >= 0 || ends[1].fd >= 0) && !stop_requested()) {
    result.ran_out_of_time = watch.seconds() > most_seconds;
    if (result.ran_out_of_time) break;
    if (poll(ends, 2, 500) <= 0) continue;
    for (int i = 0; i < 2; ++i) {
      if (ends[i].revents == 0) continue;
      char buffer[1 << 16];
      const ssize_t count = read(ends[i].fd, buffer, sizeof buffer);
      if (count > 0 && std::ssize(*texts[i]) < kMostResultBytes) texts[i]->append(buffer, count);
      if (count <= 0) ends[i].fd = -1;
    }
  }
  // What is left of the run fails at its next write, if it has not ended by then.
  close(out[0]);
  close(err[0]);
  if (stop_requested()) kill(child, SIGTERM);
  if (result.ran_out_of_time) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  result.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

}  // namespace enginebench
