#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "runtime/formats/npy.h"

namespace enginebench::test {

inline constexpr const char* kFashionMnist = "/usr/share/datasets/fashion-mnist";

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name = "") const { return (path_ / name).string(); }
  // These return the file's path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string write_gzip(const std::string& name, const std::string& content) const;
  std::string write_npz(const std::string& name, const std::map<std::string, std::string>& arrays,
                        bool compressed = false) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::string& path);

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}
inline std::string bytes_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename T>
std::string npy(std::string_view type, const Shape& shape, const std::vector<T>& values) {
  return npy_header(type, shape) + bytes_of(values);
}

std::string idx(const Shape& shape, const std::vector<uint8_t>& values);

// The same on every call.
std::vector<uint8_t> random_bytes(int64_t count, int64_t bound = 256);

// An NPZ file of random digits for mnist_mlp.
std::string write_digits(const TemporaryFolder& folder, int64_t count);

}  // namespace enginebench::test
