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
    // Without a name until it is whole, it leaves nothing behind a killed process.
    if (access("/proc/self/fd", X_OK) == 0)
      descriptor_ =
          open((target_.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    has_name_ = descriptor_ < 0;
    if (has_name_)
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
  if (fsync(descriptor_) != 0) fail(errno);
  const std::string nameless = fmt::format("/proc/self/fd/{}", descriptor_);
  if (!has_name_ &&
      linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail(errno);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
  // So that the new name survives a power cut. Not every file system can promise that.
  if (const int folder = open((target_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
      folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void AtomicFile::fail(int error) const {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw unavailable("cannot write {}: {}; free some space or choose another disk", path_.string(),
                      std::strerror(error));
  }
  throw bad_input("cannot write {}: {}; name a file in a folder that exists and is writable",
                  path_.string(), std::strerror(error));
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

void check_writable(const std::filesystem::path& path) {
  // Opening and closing a pipe would end it for its reader.
  if (!is_stream(path)) const AtomicFile trial(path);
}

}  // namespace enginebench
