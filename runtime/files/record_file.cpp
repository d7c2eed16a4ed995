#include "runtime/files/record_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/files/bad_record.h"

namespace enginebench {

// Without O_NONBLOCK, a pipe in the file's place would hang the run.
RecordFile::RecordFile(const std::string& path, const char* what)
    : what_(what), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0)
    throw BadRecord((errno == ENOENT || errno == ENOTDIR ? "missing " : "unreadable ") + what_);
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw BadRecord("unreadable " + what_);
  }
  size_ = status.st_size;
}

RecordFile::RecordFile(const ScratchFile& file, int64_t start, const char* what)
    : what_(what),
      descriptor_(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0)),
      start_(start),
      size_(file.size() - start) {}

RecordFile::~RecordFile() { close(descriptor_); }

std::string RecordFile::read(int64_t offset, int64_t bytes) const {
  if (bytes > kMostBytes) throw BadRecord(what_ + " of over 256 MiB");
  if (bytes > size_ - offset) throw BadRecord("cut-off " + what_);
  std::string content(bytes, '\0');
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor_, &content[done], bytes - done, start_ + offset + done);
    if (count <= 0) throw BadRecord("unreadable " + what_);
    done += count;
  }
  return content;
}

}  // namespace enginebench
