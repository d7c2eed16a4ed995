#include "runtime/files/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "core/error.h"

namespace enginebench {

ScratchFile::ScratchFile(std::string purpose) : purpose_(std::move(purpose)) {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";  // /tmp is often memory
  std::string name = folder_ + "/enginebench-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail();
    bytes.remove_prefix(written);
    size_ += written;
  }
}

void ScratchFile::fail() const {
  throw unavailable("{} into {} failed: {}; set TMPDIR to a folder with room", purpose_, folder_,
                    std::strerror(errno));
}

}  // namespace enginebench
