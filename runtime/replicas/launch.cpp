#include "runtime/replicas/launch.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "runtime/host/installation.h"
#include "runtime/replicas/mpi_plugin.h"
#include "runtime/replicas/shared_memory_group.h"

namespace enginebench {
namespace {

void end_all(const std::vector<pid_t>& ranks) {
  for (const pid_t rank : ranks) {
    if (rank > 0) kill(rank, SIGKILL);
  }
  while (wait(nullptr) > 0) {
  }
}

// Rank 0 prints and saves, so the job is over with it, or with any failure.
int supervise(std::vector<pid_t>& ranks, const sigset_t& signals) {
  while (true) {
    const int signal = sigwaitinfo(&signals, nullptr);
    for (const pid_t rank : ranks) {
      if (rank > 0 && signal > 0 && signal != SIGCHLD) kill(rank, signal);
    }
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto rank = std::ranges::find(ranks, ended);
      if (rank == ranks.end()) continue;
      *rank = 0;
      if (WIFSIGNALED(status)) {
        const int cause = WTERMSIG(status);
        if (cause == SIGINT || cause == SIGTERM || cause == SIGHUP || cause == SIGPIPE)
          return 128 + cause;
        end_all(ranks);
        throw unavailable(
            "rank {} died of signal {} ({}); --resume goes on from the last checkpoint",
            rank - ranks.begin(), cause,
            cause == SIGKILL ? "killed, perhaps for lack of memory" : strsignal(cause));
      }
      const int code = WEXITSTATUS(status);
      if (rank == ranks.begin() || (code != 0 && code < 128)) return code;
    }
  }
}

}  // namespace

std::unique_ptr<Group> fork_group(int size, double timeout_seconds) {
  std::byte* memory = map_group_memory(size);
  sigset_t signals;
  sigset_t usual;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, signal);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, no exit would be told
  sigprocmask(SIG_BLOCK, &signals, &usual);
  const pid_t supervisor = getpid();
  std::vector<pid_t> ranks;
  for (int rank = 0; rank < size; ++rank) {
    if (ranks.emplace_back(fork()) < 0) {
      const std::string cause = std::strerror(errno);
      end_all(ranks);
      throw unavailable("cannot start a process for rank {}: {}; lower --num_gpus", rank, cause);
    }
    if (ranks.back() > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor) std::_Exit(static_cast<int>(ExitCode::terminated));
    sigprocmask(SIG_SETMASK, &usual, nullptr);
    return join_shared_memory_group(memory, rank, size, timeout_seconds);
  }
  const int code = supervise(ranks, signals);
  end_all(ranks);
  std::_Exit(code);
}

std::unique_ptr<Group> join_mpi_group(double timeout_seconds) {
  const std::filesystem::path path = plugin_path("mpi");
  if (!std::filesystem::exists(path)) {
    throw unavailable(
        "this enginebench was built without MPI, or copied without {}; install enginebench-mpi, or "
        "libopenmpi-dev and "
        "build it again, or use --num_gpus on one host",
        path.string());
  }
  // MPI's own components look for its symbols among the global ones.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  const void* symbol = library != nullptr ? dlsym(library, kMpiPluginSymbol) : nullptr;
  if (symbol == nullptr) {
    throw unavailable(
        "the MPI plug-in would not load ({}); install that library, or add its folder to "
        "LD_LIBRARY_PATH",
        dlerror());
  }
  const auto& plugin = *static_cast<const MpiPlugin*>(symbol);
  require_own_version(path, plugin.version);
  std::unique_ptr<Group> group = plugin.join(timeout_seconds);
  if (const auto launch = launched_by_mpi(); launch && launch->size != group->size()) {
    throw unavailable(
        "mpirun started {} ranks, and the MPI library sees {}; use the mpirun of the MPI that "
        "enginebench was built with",
        launch->size, group->size());
  }
  return group;
}

std::optional<MpiRank> launched_by_mpi() {
  for (const std::string prefix : {"OMPI_COMM_WORLD_", "PMI_"}) {
    const char* rank = std::getenv((prefix + "RANK").c_str());
    const char* size = std::getenv((prefix + "SIZE").c_str());
    if (rank == nullptr || size == nullptr) continue;
    return MpiRank{static_cast<int>(std::strtol(rank, nullptr, 10)),
                   static_cast<int>(std::strtol(size, nullptr, 10))};
  }
  return std::nullopt;
}

}  // namespace enginebench
