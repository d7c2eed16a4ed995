#pragma once

#include <functional>
#include <map>

#include "runtime/formats/array.h"
#include "runtime/formats/weights_file.h"

namespace enginebench {

// Opening checks the header against the file's size. Tensors are read one at a time.
class SafetensorsFile final : public WeightsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  std::vector<float> read(const std::string& name) const override;

 private:
  [[noreturn]] void fail(std::string_view cause) const;
};

inline constexpr uint64_t kMostHeaderBytes = uint64_t{16} << 20U;

bool is_safetensors(const std::filesystem::path& path);

// Writes fp32 tensors, whole or not at all. `fetch` supplies them one at a time.
void write_safetensors(const std::filesystem::path& path, const Metadata& metadata,
                       const std::map<std::string, Shape>& shapes,
                       const std::function<std::vector<float>(const std::string&)>& fetch);

}  // namespace enginebench
