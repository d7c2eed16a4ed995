#pragma once

#include "runtime/data/data_files.h"
#include "runtime/data/examples.h"
#include "runtime/data/request.h"

namespace enginebench {

// Nothing, if the paths hold arrays. With Wanted::both the parts stay apart; otherwise all examples
// land under Subset::train.
std::optional<std::map<Subset, Examples>> load_image_files(const DataRequest& request,
                                                           Wanted wanted, bool with_targets);

// What the folders of classes among these paths are called, sorted.
std::vector<std::string> find_class_names(const std::vector<std::filesystem::path>& paths);

}  // namespace enginebench
