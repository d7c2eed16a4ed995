#include "runtime/files/atomic_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "core/error.h"
#include "runtime/host/resources.h"

namespace enginebench {
namespace {

// The inherited descriptor through which this process writes to that regular file, or -1.
int descriptor_writing_to(const std::filesystem::path& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return -1;
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", unlisted)) {
    const std::string name = entry.path().filename().string();
    int descriptor = -1;
    std::from_chars(name.data(), name.data() + name.size(), descriptor);
    struct stat other = {};
    if (fstat(descriptor, &other) == 0 && other.st_dev == file.st_dev &&
        other.st_ino == file.st_ino && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY &&
        fcntl(descriptor, F_GETFD) != FD_CLOEXEC)
      return descriptor;
  }
  return -1;
}

}  // namespace

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : real;
}

bool is_stream(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent) || descriptor_writing_to(path) >= 0;
}

AtomicFile::AtomicFile(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error) || !path.has_filename()) fail(EISDIR);
  if (const int inherited = descriptor_writing_to(path); inherited >= 0) {
    descriptor_ = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
  } else if (is_stream(path)) {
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

void AtomicFile::reserve(int64_t bytes) {
  // Asked first, since the kernel would answer with a signal.
  if (rlimit limit = {};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(bytes) > limit.rlim_cur)
    fail(EFBIG, bytes);
  if (fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail(errno, bytes);
  // Not every file system can reserve.
  std::error_code unknown;
  const auto space = std::filesystem::space(target_.parent_path() / ".", unknown);
  if (space.capacity > 0 && space.available < static_cast<uintmax_t>(bytes)) fail(ENOSPC, bytes);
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

void AtomicFile::fail(int error, int64_t bytes_needed) const {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw unavailable("cannot write {}{}: {}; free some space or choose another disk",
                      path_.string(),
                      bytes_needed >> 20 > 0 ? ", which takes " + format_bytes(bytes_needed) : "",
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

void check_room(const std::filesystem::path& path, int64_t bytes, int files) {
  // Opening and closing a pipe would end it for its reader.
  if (files == 0 || is_stream(path)) return;
  AtomicFile trial(path);
  trial.reserve(bytes);
  check_room(path, bytes, files - 1);
}

}  // namespace enginebench
