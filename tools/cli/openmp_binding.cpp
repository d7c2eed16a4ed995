#include "tools/cli/openmp_binding.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

namespace enginebench::cli {
namespace {

constexpr std::array kBindingVariables = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};
// Stands for a name's first letter, as nothing can be allocated before the C library has started.
constexpr char kHiddenLetter = '?';

// Whether the entry sets that variable, if its first letter is not looked at.
bool sets_variable(const char* entry, const char* name) {
  if (*entry == '\0') return false;
  size_t i = 1;
  while (name[i] != '\0' && entry[i] == name[i]) ++i;
  return name[i] == '\0' && entry[i] == '=';
}

}  // namespace

void hide_openmp_binding(int /*argc*/, char** /*argv*/, char** environment) {
  for (char** entry = environment; *entry != nullptr; ++entry) {
    for (const char* name : kBindingVariables) {
      if (**entry == *name && sets_variable(*entry, name)) **entry = kHiddenLetter;
    }
  }
}

void restore_openmp_binding() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    for (const char* name : kBindingVariables) {
      if (**entry == kHiddenLetter && sets_variable(*entry, name)) **entry = *name;
    }
  }
}

void tell_of_openmp_binding(const Notify& note) {
  for (const char* name : kBindingVariables) {
    if (std::getenv((kHiddenLetter + std::string(name + 1)).c_str()) != nullptr)
      return note(fmt::format("{} has no effect; --pin_threads says whether to pin", name));
  }
}

}  // namespace enginebench::cli
