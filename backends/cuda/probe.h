#pragma once

#include "backends/cuda/plugin.h"

namespace enginebench::cuda {

// For the GPU that this thread has opened.
std::unique_ptr<GpuProbe> make_probe();
std::unique_ptr<PeerProbe> make_peer_probe();

}  // namespace enginebench::cuda
