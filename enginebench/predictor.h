#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "enginebench/trainer.h"

namespace enginebench {

// As in TrainerOptions.
struct PredictorOptions {
  std::string device = "auto";
  std::string precision = "fp32";
  int threads = 0;
  int64_t batch_size = 32;
  std::function<void(const std::string&)> on_note = {};
};

// A checkpoint's network and weights on a device, with none of the memory that training needs. One
// thread at a time may use it. What fails throws an Error.
class Predictor {
 public:
  // It also takes a folder of timm or transformers, or an ONNX file.
  explicit Predictor(const std::filesystem::path& checkpoint, const PredictorOptions& options = {});
  // Of Network::from_onnx, with the file's weights.
  explicit Predictor(const Network& network, const PredictorOptions& options = {});
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  // For making a Dataset, and for the names of the classes.
  const Network& network() const;

  Evaluation evaluate(const Dataset& data);
  // A row for each example, with its outputs side by side. A classifier gives probabilities.
  std::vector<float> predict(const Dataset& data);
  // As Trainer::export_onnx.
  void export_onnx(const std::filesystem::path& path) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace enginebench
