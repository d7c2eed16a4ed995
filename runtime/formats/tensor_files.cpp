#include "runtime/formats/tensor_files.h"

#include <algorithm>

namespace enginebench {
namespace {

std::vector<float> transposed_matrix(const std::vector<float>& values, size_t rows) {
  constexpr size_t kBand = 16;  // of rows, whose cache lines serve several columns
  const size_t columns = values.size() / rows;
  std::vector<float> result(values.size());
  for (size_t band = 0; band < rows; band += kBand) {
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = band; row < std::min(band + kBand, rows); ++row)
        result[column * rows + row] = values[row * columns + column];
    }
  }
  return result;
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain(name.substr(0, 240));
  std::ranges::replace_if(
      plain, [](char each) { return each <= ' ' || each > '~'; }, '_');
  const bool is_reserved = plain.empty() || plain == "optimizer" ||
                           plain.starts_with("optimizer.") || plain == "__metadata__";
  return is_reserved ? "_" + plain : plain;
}

std::optional<std::string> stored_name(const WeightsFile& file, const std::string& name) {
  std::vector<std::string> names{name};
  const std::string layer = name.substr(0, name.rfind('.'));
  if (layer.ends_with("LayerNorm"))
    names.push_back(layer + (name.ends_with(".weight") ? ".gamma" : ".beta"));
  for (const std::string_view base : {"bert.", "transformer.", "vit."}) {
    for (size_t i = names.size(); name.starts_with(base) && i-- > 0;)
      names.push_back(names[i].substr(base.size()));
  }
  for (const char* wrapper : {"", "module.", "_orig_mod.", "model.", "timm_model."}) {
    for (const std::string& each : names) {
      if (file.entries().contains(wrapper + each)) return wrapper + each;
    }
  }
  return std::nullopt;
}

Shape stored_shape(const Variable& variable) {
  if (variable.saved_shape) return *variable.saved_shape;
  const Shape& shape = variable.type.shape;
  return variable.is_saved_transposed ? Shape{shape[1], shape[0]} : shape;
}

std::vector<float> to_stored_order(const Variable& variable, std::vector<float> values) {
  if (variable.is_saved_transposed) return transposed_matrix(values, variable.type.shape[0]);
  return values;
}

std::vector<float> from_stored_order(const Variable& variable, std::vector<float> values) {
  if (variable.is_saved_transposed) return transposed_matrix(values, variable.type.shape[1]);
  return values;
}

}  // namespace enginebench
