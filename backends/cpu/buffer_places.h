#pragma once

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// Gives each buffer its offset, and the program the sizes of its arenas.
void place_buffers(Program& program, int threads);

}  // namespace enginebench::cpu
