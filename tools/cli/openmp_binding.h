#pragma once

#include "core/error.h"

// OpenMP reads OMP_PROC_BIND and its like while it is loaded, or LLVM's at its first call. It then
// binds the main thread to one core, which the decoding threads would inherit, and binds its own
// threads without regard to the cores of a replica. So the program hides these variables.
namespace enginebench::cli {

// Has the signature of an entry in .preinit_array, which runs before any library's constructor.
void hide_openmp_binding(int argc, char** argv, char** environment);

// So that the programs that `compare` starts get them.
void restore_openmp_binding();

// If one of them is set.
void tell_of_openmp_binding(const Notify& note);

}  // namespace enginebench::cli
