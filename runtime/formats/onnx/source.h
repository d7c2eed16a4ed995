#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The bytes behind a document: its own, and those of its external data.
namespace enginebench::onnx {

// A file that stays open, so that it can be read after it was moved or replaced; or bytes in
// memory.
class Source {
 public:
  explicit Source(const std::filesystem::path& path);
  Source(std::string content, std::string name);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }
  void read(int64_t offset, std::span<std::byte> bytes) const;
  // All size() bytes, of which only the pages that are looked at are read.
  std::shared_ptr<const char> map() const;

 private:
  std::string name_;
  std::string content_;
  int64_t size_;
  int descriptor_ = -1;
};

class ExternalFiles {
 public:
  // With an empty path, there may be none.
  ExternalFiles(std::filesystem::path model, std::string origin)
      : model_(std::move(model)), origin_(std::move(origin)) {}

  // Throws if it is missing, or outside the model's folder.
  std::shared_ptr<const Source> open(const std::string& location);
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  std::filesystem::path find(const std::string& location) const;

  std::filesystem::path model_;
  std::string origin_;
  std::map<std::string, std::shared_ptr<const Source>> by_location_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace enginebench::onnx
