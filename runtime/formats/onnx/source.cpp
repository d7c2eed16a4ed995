#include "runtime/formats/onnx/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/byte_source.h"
#include "runtime/files/escaping.h"

namespace enginebench::onnx {
namespace {

namespace fs = std::filesystem;

// Each takes a descriptor, of which a process usually has 1,024.
constexpr size_t kMostExternalFiles = 512;

constexpr const char* kSaveAsOneFile =
    "save the model again with onnx.save(model, PATH, save_as_external_data=True), which puts one "
    "file of weights beside it";

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

Source::Source(const fs::path& path)
    : name_(escaped(path.string())),
      size_(readable_file_size(path)),
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw bad_input("cannot read {}: {}", name_, std::strerror(errno));
}

Source::Source(std::string content, std::string name)
    : name_(std::move(name)), content_(std::move(content)), size_(std::ssize(content_)) {}

Source::~Source() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Source::read(int64_t offset, std::span<std::byte> bytes) const {
  if (descriptor_ < 0) {
    std::ranges::copy(std::as_bytes(std::span(content_)).subspan(offset, bytes.size()),
                      bytes.begin());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      throw bad_input("cannot read {}: {}; run again when nothing else writes to it", name_,
                      count < 0 ? std::strerror(errno) : "it has become shorter");
    }
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::shared_ptr<const char> Source::map() const {
  if (descriptor_ < 0 || size_ == 0) return {content_.data(), [](const char*) {}};
  void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (start == MAP_FAILED) {
    throw unavailable(
        "cannot map {} into memory: {}; raise `ulimit -v`, or copy it to a local disk", name_,
        std::strerror(errno));
  }
  madvise(start, size_, MADV_RANDOM);  // reading ahead would fetch the weights
  return {static_cast<const char*>(start),
          [start, size = size_](const char*) { munmap(start, size); }};
}

fs::path ExternalFiles::find(const std::string& location) const {
  const auto outside = [&](std::string_view how) {
    return bad_input("{} keeps weights in '{}', which {} outside its folder and is not read; {}",
                     origin_, escaped(location), how,
                     how == "is" ? kSaveAsOneFile : "put the file itself in the link's place");
  };
  const fs::path relative = location;
  if (relative.is_absolute() || location.find('\0') != std::string::npos ||
      std::ranges::any_of(relative, [](const fs::path& part) { return part == ".."; })) {
    throw outside("is");
  }
  // If the model is a link, its target's folder counts too. In Hugging Face's cache, the model and
  // its data are both links into one folder.
  const fs::path folder = model_.parent_path();
  const fs::path target_folder = resolved(model_).parent_path();
  std::error_code absent;
  for (const fs::path& path : {folder / relative, target_folder / relative}) {
    const fs::path real = fs::canonical(path, absent);
    if (absent || model_.empty()) continue;
    if (is_inside(real, resolved(folder / ".")) || is_inside(real, target_folder)) return path;
    throw outside("links to a file");
  }
  throw bad_input("{} keeps its weights in '{}', which is missing; copy that file into its folder",
                  origin_, escaped(location));
}

std::shared_ptr<const Source> ExternalFiles::open(const std::string& location) {
  if (const auto known = by_location_.find(location); known != by_location_.end()) {
    return known->second;
  }
  if (paths_.size() == kMostExternalFiles) {
    throw bad_input("{} keeps its weights in more than {} files; {}", origin_, kMostExternalFiles,
                    kSaveAsOneFile);
  }
  paths_.push_back(find(location));
  return by_location_[location] = std::make_shared<Source>(paths_.back());
}

}  // namespace enginebench::onnx
