#include "tests/support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

namespace enginebench::test {

Process::Process(const Words& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, folder_.write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 2, folder_.write("err", "").c_str(), O_WRONLY, 0);
  const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + command[0]);
}

void Process::wait_for_output(const std::string& text) const {
  const auto output = [&] {
    return read_file(folder_.path("out")) + read_file(folder_.path("err"));
  };
  for (int i = 0; i < 12000; ++i) {
    if (output().find(text) != std::string::npos) return;
    usleep(10000);
  }
  send(SIGTERM);  // not SIGKILL, after which mpirun would leave its ranks running
  throw std::runtime_error("after two minutes, there is no '" + text + "' in:\n" + output());
}

void Process::send(int signal) const { kill(id_, signal); }

Outcome Process::finish() const {
  int status = 0;
  waitpid(id_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(folder_.path("out")), read_file(folder_.path("err"))};
}

std::filesystem::path program_path() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         "bin/enginebench";
}

Words command_line(const Words& arguments, const Words& wrapper) {
  Words command = wrapper;
  command.emplace_back(program_path());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Outcome run(const Words& arguments, const Words& wrapper) {
  return Process(command_line(arguments, wrapper)).finish();
}

nlohmann::json run_json(Words arguments, const Words& wrapper) {
  arguments.emplace_back("--json=-");
  const Outcome outcome = run(arguments, wrapper);
  if (outcome.exit_code != 0) {
    throw std::runtime_error("exit code " + std::to_string(outcome.exit_code) + ": " + outcome.err);
  }
  return nlohmann::json::parse(outcome.out);
}

}  // namespace enginebench::test
