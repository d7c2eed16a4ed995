#pragma once

#include "runtime/files/atomic_file.h"
#include "runtime/training/run.h"

namespace enginebench::cli {

// Of the array that holds one output for that many examples.
Shape shape_of_output(const Model& model, size_t output, int64_t count);

// Calls take(output, values) for each output of each row.
void split_by_output(const Model& model, std::span<const float> rows,
                     const std::function<void(size_t, std::span<const float>)>& take);

// Predictions for NumPy. An NPY file has a model's only output in its shape, or else all outputs
// side by side in a row. An NPZ file has an array for each.
class PredictionFile {
 public:
  // Throws if there is no room for that many examples.
  PredictionFile(const std::filesystem::path& path, bool is_npz, const Run& run, int64_t count);

  // In the order of the examples, with the outputs side by side.
  void add(std::span<const float> rows);
  void commit();

 private:
  std::filesystem::path path_;
  const Model& model_;
  std::optional<AtomicFile> npy_;
  std::vector<std::pair<std::string, std::string>> npz_;
};

}  // namespace enginebench::cli
