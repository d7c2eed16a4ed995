#include "tools/doctor/frameworks.h"

#include <csignal>
#include <filesystem>

#include "runtime/files/text.h"
#include "tools/doctor/facts_json.h"
#include "tools/results/child_process.h"
#include "tools/results/result_file.h"
#include "tools/results/table.h"

namespace enginebench::doctor {
namespace {

// The build makes a string of framework_probe.py.
constexpr const char* kProbe =
#include "framework_probe.inc"
    ;
constexpr double kMostSeconds = 180;

SortedJson answers_in(const std::string& output) {
  constexpr std::string_view kMark = "enginebench-probe ";
  SortedJson all = SortedJson::object();
  for (Lines lines(output); const auto line = lines.next();) {
    if (!line->starts_with(kMark)) continue;
    const SortedJson answer = SortedJson::parse(line->substr(kMark.size()), nullptr, false);
    if (answer.is_object()) all.update(answer);
  }
  return all;
}

std::string why_it_ended(const ChildResult& child) {
  if (child.ran_out_of_time) return fmt::format("it gave no answer in {:g} s", kMostSeconds);
  if (child.exit_code == 128 + SIGILL) return kNeedsOtherInstructions;
  return child.failure();
}

}  // namespace

PythonEnvironment::PythonEnvironment(const std::string& python) : interpreter_(python) {
  std::error_code absent;
  if (std::filesystem::is_directory(python, absent)) interpreter_ += "/bin/python";
  const auto refusal = [&](const std::string& cause) {
    return bad_input(
        "cannot run {} as Python 3.7 or later, as {}; give --python the interpreter that you train "
        "with",
        interpreter_, cause);
  };
  // First, since a shell would take the probe's text for commands.
  const ChildResult named = run_child({interpreter_, "--version"}, kMostSeconds / 6);
  if (!named.out.starts_with("Python 3."))
    throw refusal(named.exit_code == 127 ? "there is no such program"
                                         : "its --version says otherwise");
  const ChildResult child = run_child({interpreter_, "-c", kProbe}, kMostSeconds / 6);
  const SortedJson answer = answers_in(child.out);
  if (!answer.contains("frameworks")) throw refusal("it says: " + printable(child.failure()));
  answer.at("version").get_to(version_);
  answer.at("frameworks").get_to(modules_);
}

PythonFacts PythonEnvironment::examine(bool on_cpu) const {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  PythonFacts facts{version_, {}, visible != nullptr && (*visible == '\0' || *visible == '-')};
  for (const std::string& module : modules_) {
    const ChildResult child =
        run_child({interpreter_, "-c", kProbe, module, on_cpu ? "cpu" : "auto"}, kMostSeconds);
    FrameworkFacts& found =
        facts.frameworks.emplace_back(framework_from_json(answers_in(child.out)));
    found.name = module == "torch" ? "PyTorch" : module == "jax" ? "JAX" : "TensorFlow";
    if (found.failure.empty() && found.images_per_sec <= 0) found.failure = why_it_ended(child);
    found.failure = without_folders(printable(found.failure));
  }
  return facts;
}

}  // namespace enginebench::doctor
