#pragma once

#include "runtime/formats/safetensors.h"

namespace enginebench {

// Turns the metadata of format 1 into that of format 2; the tensors are the same in both. Format 1
// only names its model, so the graph and the recipe come from the zoo and the recorded settings.
// Throws an Error or nlohmann's exceptions if those are damaged.
Metadata migrate_format_1(Metadata metadata);

}  // namespace enginebench
