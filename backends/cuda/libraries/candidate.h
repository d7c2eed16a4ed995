#pragma once

#include <string>

#include "backends/cuda/kernels/attention.h"
#include "backends/cuda/resources.h"
#include "core/error.h"

namespace enginebench::cuda {

// A library's failure, after which another way of doing the same work may still succeed.
class LibraryError : public Error {
 public:
  explicit LibraryError(const std::string& message) : Error(ExitCode::unavailable, message) {}
};

// In the order of Direction, or of Matrices. Each is aligned as DeviceMemory is.
struct Operands {
  void* a;
  void* b;
  void* result;
  void* bias;  // or its gradient
  void* scratch;
  const AttentionGrad* attention = nullptr;  // in place of the first four, for either direction
};

// One way to compute a product or an attention.
struct Candidate {
  std::string name;
  bool has_epilogue = false;
  std::function<Launch(const Operands&)> bind;
  bool is_slow = false;  // it is only tried if none before it has run
};

}  // namespace enginebench::cuda
