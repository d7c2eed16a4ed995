#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "enginebench/dataset.h"

namespace enginebench {

// Each means what the command's flag of that name means.
struct TrainerOptions {
  std::string device = "auto";     // cpu, gpu or reference
  std::string precision = "fp32";  // tf32, fp16 or bf16
  int threads = 0;                 // 0 for all that are available
  int64_t batch_size = 32;
  std::string optimizer = "adam";                 // sgd, momentum, rmsprop or adamw
  std::optional<double> init_learning_rate = {};  // by default that of Keras for the optimizer
  float weight_decay = 0;
  bool shuffle = true;
  uint64_t seed = 1234;
  // Is told what the user should know, such as why `auto` chose the CPU. By default that is stderr.
  std::function<void(const std::string&)> on_note = {};
  float max_gradient_norm = 0;  // 0 is no limit
  float label_smoothing = 0;
  // If above 0, the rate rises for the share `warmup` of that many epochs, and then falls to 0.
  int64_t cosine_epochs = 0;
  double warmup = 0.1;
};

struct Evaluation {
  double loss = 0;
  std::optional<double> accuracy;  // of a classifier
};

// A network's weights on a device. One thread at a time may use it. What fails throws an Error.
class Trainer {
 public:
  // Checks that training fits in memory, and draws the first weights. That memory is taken by the
  // first epoch.
  explicit Trainer(const Network& network, const TrainerOptions& options = {});
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  // "cpu", "gpu" or "reference".
  std::string device() const;
  int64_t epochs_done() const;

  // Returns the mean loss.
  double train_epoch(const Dataset& data);
  Evaluation evaluate(const Dataset& data);
  // A row for each example. A classifier gives probabilities.
  std::vector<float> predict(const Dataset& data);

  // A safetensors checkpoint with the network in it, which is written whole or not at all. A file
  // that this Trainer has neither saved nor resumed is kept beside it, with a note.
  void save(const std::filesystem::path& path) const;
  // An ONNX file for any batch size. A different file that it replaces is kept beside it.
  void export_onnx(const std::filesystem::path& path) const;
  // Takes the weights from any safetensors file, or a model's folder. If that fails, nothing has
  // changed.
  void load_weights(const std::filesystem::path& path);
  // Also takes the optimizer's state and the place in training, from a file that `save` wrote. The
  // network and the options must be the same, and so must the next epoch's data if all before had
  // the same.
  void resume(const std::filesystem::path& path);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace enginebench
