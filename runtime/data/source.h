#pragma once

#include <memory>

#include "runtime/data/data_spec.h"
#include "runtime/data/part.h"

namespace enginebench {

// What one path holds for a model. The first kind of data that suits the model is taken, so that a
// stray file of another kind hides nothing.
struct Source {
  enum class Kind { arrays, tubs, shards, photos };

  // Reports the files that belong to no part. Throws if there is nothing that the model can take.
  Source(const std::filesystem::path& path, const DataSpec& model, DataReport& report);

  std::filesystem::path path;
  Kind kind = Kind::arrays;
  Findings found;

 private:
  void search_folder(const DataSpec& model);

  std::unique_ptr<Folder> tree_;  // which the parts point into
};

// Whether a run on that data may read that file, whatever its model.
bool is_read_as_data(const std::filesystem::path& file, const std::filesystem::path& data);

}  // namespace enginebench
