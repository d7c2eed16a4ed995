#pragma once

#include "tools/doctor/facts.h"

// Looks into the user's own Python environment.
namespace enginebench::doctor {

class PythonEnvironment {
 public:
  // From an interpreter's path or name, or a virtual environment's folder. Throws if that runs no
  // Python.
  explicit PythonEnvironment(const std::string& python);

  // Each framework gets a process of its own, as they fight over a GPU's memory and OpenMP.
  PythonFacts examine(bool on_cpu) const;

 private:
  std::string interpreter_;
  std::string version_;
  std::vector<std::string> modules_;
};

}  // namespace enginebench::doctor
