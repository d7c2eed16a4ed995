#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "core/precision.h"

namespace enginebench {

// avx512_bf16 and amx are avx512 with instructions for products in bf16. vsx is POWER9's.
enum class Isa { generic, sse41, avx, avx2, avx512, avx512_bf16, amx, neon, vsx };
inline constexpr std::array<std::string_view, 9> kIsaNames = {
    "generic", "sse41", "avx", "avx2", "avx512", "avx512_bf16", "amx", "neon", "vsx"};

std::string_view name_of(Isa isa);

// oneDNN has no cap below SSE4.1, and none on other CPUs.
inline bool can_cap_onednn(Isa isa) { return isa != Isa::generic && isa < Isa::neon; }

inline bool has_bf16_products(Isa isa) { return isa == Isa::avx512_bf16 || isa == Isa::amx; }

// What both the CPU and the operating system support, from the lowest to the highest. The sets that
// only add to bf16 are listed for that precision alone.
std::vector<Isa> usable_isas(Precision precision = Precision::fp32);

// The fastest usable set, or the requested one. Throws if that is not usable.
Isa choose_isa(std::optional<Isa> requested, Precision precision = Precision::fp32);

}  // namespace enginebench
