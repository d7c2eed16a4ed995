#pragma once

#include <memory>

#include "core/group.h"

namespace enginebench {

// Memory for a group whose ranks are forked from this process afterwards. It is never freed.
std::byte* map_group_memory(int size);

std::unique_ptr<Group> join_shared_memory_group(std::byte* memory, int rank, int size,
                                                double timeout_seconds);

}  // namespace enginebench
