#pragma once

#include <gtest/gtest.h>

#include "backends/cpu/denormals.h"

namespace enginebench::test {

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

#if defined(__x86_64__)
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

}  // namespace enginebench::test

#define SKIP_IF_SANITIZED()              \
  if (::enginebench::test::kIsSanitized) \
  GTEST_SKIP() << "AddressSanitizer's own memory upsets caps, counts and emulators"

#define SKIP_UNLESS_FLUSHING_DENORMALS()       \
  if (!::enginebench::cpu::kCanFlushDenormals) \
  GTEST_SKIP() << "this CPU has no mode that flushes denormals"

#define SKIP_UNLESS_X86() \
  if (!::enginebench::test::kIsX86) GTEST_SKIP() << "it needs x86-64's instruction sets"
