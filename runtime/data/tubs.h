#pragma once

#include "runtime/data/image_list.h"

// Donkey Car's recordings, in both of their formats. They are only ever read.
namespace enginebench {

// The folder if it is a tub, and the tubs up to two levels below it.
std::vector<std::filesystem::path> find_tubs(const std::filesystem::path& folder);

// The records that are not deleted, in their order. Without `needs_labels`, one may lack them.
ImageList list_tub(const std::filesystem::path& tub, bool needs_labels, DataReport& report);

}  // namespace enginebench
