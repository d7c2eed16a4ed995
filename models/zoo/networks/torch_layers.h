#pragma once

#include <fmt/format.h>

#include <string>

#include "core/graph/layers.h"
#include "models/zoo/networks/timm.h"

namespace enginebench::networks {

// The name of a module within another, such as "layer1.0.conv1".
template <typename... Parts>
std::string path(const std::string& parent, const Parts&... parts) {
  return (parent + ... + fmt::format(".{}", parts));
}

struct ConvSettings {
  int64_t side = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  bool bias = false;
  bool is_padded = true;  // by half its side
};

// Builds a model from the layers that timm and transformers share. Only weights of products and
// embeddings decay.
class TorchLayers {
 public:
  // Without a sigma, a convolution's weights start as He's by their fan-out.
  explicit TorchLayers(std::optional<double> sigma = {}) : sigma_(sigma) {}

  Graph& graph() { return model_.graph; }
  int64_t channels(Value x) const { return model_.graph.shape(x).back(); }

  Value images(const ImageOptions& options);
  Value ids(const std::string& name, int64_t tokens);
  Model finish(const std::string& name, Value logits) &&;

  Value conv(const std::string& name, Value x, int64_t filters, const ConvSettings& settings = {});
  Value linear(const std::string& name, Value x, int64_t units, bool bias = true);
  Value batch_norm(const std::string& name, Value x);
  Value layer_norm(const std::string& name, Value x, float epsilon);
  // Dropout, and a dense layer for the classes.
  Value classifier(const std::string& name, Value x, int64_t classes, float dropout_rate);

  // The weights of an embedding, which a dense layer can share.
  Value table(const std::string& name, int64_t rows, int64_t width);
  // The first rows of a table of positions, as [1, tokens, width].
  Value positions(const std::string& name, int64_t rows, int64_t width, int64_t tokens);
  // A parameter that is no layer's weights.
  Value parameter(const std::string& name, const Shape& shape, const Initializer& initializer);

  // These belong to the last layer.
  Value apply(Op op, std::vector<Value> inputs);
  Value function(Function function, std::vector<Value> operands);
  Value dropout(Value x, float rate);
  Value mean(Value x);
  Value add_shortcut(Value y, Value shortcut, float drop_path_rate = 0);

 private:
  std::string last_name() const;

  Model model_;
  std::optional<double> sigma_;
};

// The drop-path rate of a block, which reaches `last` at block `last_index`.
inline float rising_rate(float last, int64_t index, int64_t last_index) {
  return last * static_cast<float>(index) / static_cast<float>(std::max<int64_t>(last_index, 1));
}

}  // namespace enginebench::networks
