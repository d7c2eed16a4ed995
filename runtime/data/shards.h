#pragma once

#include "runtime/data/data_files.h"
#include "runtime/data/image_list.h"

// TFRecord files, such as train-00000-of-01024 and validation-00000-of-00128.
namespace enginebench {

// That file, or those in that folder, by their content. A name with "val" or "test" in front makes
// the test part.
std::map<Subset, std::vector<std::filesystem::path>> find_shards(const std::filesystem::path& path);

ImageList list_shards(const std::vector<std::filesystem::path>& shards, DataReport& report);

}  // namespace enginebench
