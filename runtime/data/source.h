#pragma once

#include <memory>

#include "runtime/data/data_spec.h"
#include "runtime/data/given_arrays.h"
#include "runtime/data/outline.h"
#include "runtime/data/part.h"

namespace enginebench {

// What one path holds for a model. The first kind of data that suits the model is taken, so that a
// stray file of another kind hides nothing.
struct Source {
  // Reports the files that belong to no part, and throws if there is none. With `any_kind`, the
  // model has yet to be chosen for the data.
  Source(const std::filesystem::path& path, const DataSpec& model, DataReport& report,
         bool any_kind = false);
  // Whatever its name and content are.
  static Source photo(const std::filesystem::path& path);
  static Source in_memory(const std::map<Subset, GivenArrays>& arrays, const DataSpec& model);

  // Throws if the model takes no data of this kind.
  void require_suits(const DataSpec& model) const;
  bool holds_image_files() const { return kind != DataKind::arrays && kind != DataKind::table; }

  std::filesystem::path path;
  DataKind kind = DataKind::arrays;
  Findings found;

 private:
  Source() = default;
  void search_folder(const DataSpec& model, bool any_kind);

  std::unique_ptr<Folder> tree_;  // which the parts point into
};

// Whether a run on that data may read that file, whatever its model. Only the arrays of an imported
// model have names of their own.
bool is_read_as_data(const std::filesystem::path& file, const std::filesystem::path& data,
                     const DataSpec& model = {});

}  // namespace enginebench
