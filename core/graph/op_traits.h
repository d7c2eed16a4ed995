#pragma once

#include <string>

#include "core/graph/ops.h"

namespace enginebench {

template <typename... Ops>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

// The operation's name with what is fused into it, such as "conv+bias+relu".
std::string describe(const Op& op);

bool is_fused(const Op& op);

// Whether the operation writes to variables among its inputs.
bool changes_variables(const Op& op);

}  // namespace enginebench
