#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "enginebench/network.h"

namespace enginebench {

// Examples that have been checked against a finished network. They are held in memory, and copies
// of a Dataset share them.
class Dataset {
 public:
  enum class Part { train, test, validation };

  // `x` has the examples one after another; bytes are divided by 255. For each, `y` has its class
  // number, or its targets. Data that is only to be predicted needs no `y`.
  Dataset(const Network& network, std::span<const float> x, std::span<const float> y = {});
  Dataset(const Network& network, std::span<const uint8_t> x, std::span<const float> y = {});
  // The ids of tokens. Where each has a label, -100 is that of one which does not count.
  Dataset(const Network& network, std::span<const int32_t> x, std::span<const float> y = {});
  // An NPZ, NPY or IDX file, or a folder of them. Undivided data is all `train`.
  Dataset(const Network& network, const std::filesystem::path& path, Part part);
  // For a network with several inputs: the examples of each, by its name. An attention_mask,
  // token_type_ids and position_ids may be left out.
  using Values = std::variant<std::span<const float>, std::span<const uint8_t>,
                              std::span<const int32_t>, std::span<const int64_t>>;
  static Dataset of_inputs(const Network& network, const std::map<std::string, Values>& inputs,
                           std::span<const float> y = {});
  Dataset(const Dataset&) = default;
  Dataset& operator=(const Dataset&) = default;

  int64_t size() const;

 private:
  friend class Predictor;
  friend class Trainer;
  struct Impl;
  Dataset() = default;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace enginebench
