#include "runtime/files/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "core/error.h"
#include "runtime/files/atomic_file.h"

namespace enginebench {

FileLock::FileLock(const std::filesystem::path& file) {
  constexpr size_t kLongestName = 240;
  const std::filesystem::path target = resolved(file);
  lock_ = target.parent_path() /
          fmt::format(".{}.lock", target.filename().string().substr(0, kLongestName));
  // A run that has just been killed takes a moment to let go.
  constexpr int kAttempts = 20;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    descriptor_ = open(lock_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor_ < 0) {
      throw bad_input("cannot write {}: {}; name a file in a folder that exists and is writable",
                      file.string(), std::strerror(errno));
    }
    // A file system without locks must not stop the run.
    const bool is_free = flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    struct stat status = {};
    // The last holder may have removed the file that was opened.
    if (is_free && fstat(descriptor_, &status) == 0 && status.st_nlink > 0) return;
    close(descriptor_);
    usleep(50000);
  }
  throw bad_input("another run is saving to {}; wait for it, or save this run somewhere else",
                  file.string());
}

FileLock::~FileLock() {
  unlink(lock_.c_str());
  close(descriptor_);
}

}  // namespace enginebench
