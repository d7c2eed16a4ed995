#pragma once

#include "runtime/files/array.h"

// Finds the arrays in what --data_dir names, whatever the model.
namespace enginebench {

enum class Subset { train, test };

struct DataPart {
  Subset subset;
  Array x;
  std::optional<Array> y;
};

enum class Wanted { both, train, test, test_or_else_train };

bool is_wanted(Subset subset, Wanted wanted, bool has_test_part);

bool holds_arrays(const std::filesystem::path& folder);

// Takes an NPZ file, an NPY or IDX file of examples, or a folder of IDX files or of one NPZ file.
// Data that is not divided counts as the training part.
std::vector<DataPart> read_data(const std::filesystem::path& path, Wanted wanted,
                                const MemoryBudget& budget);

}  // namespace enginebench
