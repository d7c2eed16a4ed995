// Writes the man page and the shells' completions into the current folder, as part of the build.

#include <cstdio>

#include "runtime/files/atomic_file.h"
#include "tools/packaging/manuals.h"

int main() try {
  using namespace enginebench;
  write_file("enginebench.1", cli::man_page());
  write_file("enginebench.bash", cli::bash_completion());
  write_file("_enginebench", cli::zsh_completion());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
