#include "runtime/files/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "core/error.h"

namespace enginebench {
namespace {

bool is_stream(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error) || !path.has_filename()) fail(EISDIR);
  if (is_stream(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = std::filesystem::weakly_canonical(path, error);
    if (error) fail(error.value());
    temporary_ = target_.parent_path() / fmt::format(".enginebench-{}.partial", getpid());
    unlink(temporary_.c_str());  // left by a killed process with the same id
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail(errno);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void AtomicFile::fail(int error) const {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw unavailable("cannot write {}: {}; free some space or choose another disk", path_.string(),
                      std::strerror(error));
  }
  throw bad_input("cannot write {}: {}; name a file in a folder that exists and is writable",
                  path_.string(), std::strerror(error));
}

void check_writable(const std::filesystem::path& path) {
  // Opening and closing a pipe would end it for its reader.
  if (!is_stream(path)) const AtomicFile trial(path);
}

}  // namespace enginebench
