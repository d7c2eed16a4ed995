#include "tests/support/files.h"

#include <zip.h>
#include <zlib.h>

#include <fstream>
#include <sstream>

#include "core/random.h"

namespace enginebench::test {

TemporaryFolder::TemporaryFolder() {
  std::string pattern =
      (std::filesystem::temp_directory_path() / "enginebench tëst XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path(name);
}

std::string TemporaryFolder::write_gzip(const std::string& name, const std::string& content) const {
  gzFile file = gzopen(write(name, "").c_str(), "wb");
  gzfwrite(content.data(), 1, content.size(), file);
  gzclose(file);
  return path(name);
}

std::string TemporaryFolder::write_npz(const std::string& name,
                                       const std::map<std::string, std::string>& arrays,
                                       bool compressed) const {
  zip_t* archive = zip_open(path(name).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [key, content] : arrays) {
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    const zip_int64_t index = zip_file_add(archive, (key + ".npy").c_str(), source, 0);
    zip_set_file_compression(archive, index, compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  zip_close(archive);
  return path(name);
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string idx(const Shape& shape, const std::vector<uint8_t>& values) {
  std::string header{0, 0, 8, static_cast<char>(shape.size())};
  for (const int64_t extent : shape) {
    for (const int shift : {24, 16, 8, 0}) header += static_cast<char>(extent >> shift);
  }
  return header + bytes_of(values);
}

std::vector<uint8_t> random_bytes(int64_t count, int64_t bound) {
  std::vector<uint8_t> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<uint8_t>(random_below(1, i, bound));
  return values;
}

std::string write_digits(const TemporaryFolder& folder, int64_t count) {
  return folder.write_npz("digits.npz",
                          {{"x", npy("|u1", {count, 28, 28}, random_bytes(count * 784))},
                           {"y", npy("|u1", {count}, random_bytes(count, 10))}});
}

}  // namespace enginebench::test
