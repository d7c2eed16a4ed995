#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace enginebench {

enum class Isa { generic, sse41, avx, avx2, avx512, neon };
inline constexpr std::array<std::string_view, 6> kIsaNames = {"generic", "sse41",  "avx",
                                                              "avx2",    "avx512", "neon"};

std::string_view name_of(Isa isa);

// oneDNN has no cap below SSE4.1, and none on Arm.
inline bool can_cap_onednn(Isa isa) { return isa != Isa::generic && isa != Isa::neon; }

// What both the CPU and the operating system support, from the lowest to the highest.
std::vector<Isa> usable_isas();

// The highest usable set, or the requested one. Throws if that is not usable.
Isa choose_isa(std::optional<Isa> requested);

}  // namespace enginebench
