#pragma once

#include "runtime/data/part.h"

// TFRecord files, such as train-00000-of-01024 and validation-00000-of-00128, plain or gzipped.
namespace enginebench {

struct ShardFindings : Findings {
  bool hold_photos = false;  // the first record of one of them is a photo
  int depth = 0;             // of the highest
};

// They are known by their content, or by their name if that is damaged. The name, or else the
// folder's, gives the part.
ShardFindings find_shards(const Folder& top);
ShardFindings find_shard_in_file(const std::filesystem::path& path);

bool has_shard_name(const std::string& name);

}  // namespace enginebench
