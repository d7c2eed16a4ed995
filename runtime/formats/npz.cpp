#include "runtime/formats/npz.h"

#include <zip.h>

#include <tuple>

#include "core/error.h"
#include "runtime/files/atomic_file.h"

namespace enginebench {
namespace {

constexpr std::string_view kSuffix = ".npy";

class MemberSource final : public ByteSource {
 public:
  MemberSource(zip_t* archive, const zip_stat_t& member, int64_t archive_size, std::string name)
      : ByteSource(std::move(name), static_cast<int64_t>(std::min<uint64_t>(
                                        member.size, archive_size * kMostCompression))),
        file_(zip_fopen_index(archive, member.index, 0), zip_fclose) {
    if (!file_) fail(zip_strerror(archive));
  }

  size_t read_some(std::span<std::byte> bytes) override {
    const zip_int64_t count = zip_fread(file_.get(), bytes.data(), bytes.size());
    if (count < 0) fail(zip_file_strerror(file_.get()));
    return count;
  }

 private:
  [[noreturn]] void fail(const char* cause) const {
    throw bad_input("{} cannot be unpacked ({}); copy or save the file again", name(), cause);
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
};

}  // namespace

NpzFile::NpzFile(const std::filesystem::path& path)
    : path_(path.string()),
      size_(readable_file_size(path)),
      archive_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
  if (!archive_) {
    throw bad_input("{} is cut off or damaged: its zip index is unreadable; copy or save it again",
                    path_);
  }
}

std::vector<std::string> NpzFile::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* member = zip_get_name(archive_.get(), i, 0);
    const std::string_view name = member == nullptr ? "" : member;
    if (name.ends_with(kSuffix)) names.emplace_back(name.substr(0, name.size() - kSuffix.size()));
  }
  return names;
}

std::unique_ptr<ByteSource> NpzFile::open(const std::string& name) const {
  zip_stat_t member;
  if (zip_stat(archive_.get(), (name + std::string(kSuffix)).c_str(), 0, &member) != 0)
    throw bad_input("{} has no readable array {}; save it again", path_, name);
  return std::make_unique<MemberSource>(archive_.get(), member, size_,
                                        fmt::format("{} of {}", name, path_));
}

// libzip writes a temporary file, and renames it when the archive is closed.
void write_npz(const std::filesystem::path& path,
               const std::vector<std::pair<std::string, std::string>>& arrays) {
  std::unique_ptr<zip, void (*)(zip*)> archive(
      is_stream(path) ? nullptr
                      : zip_open(resolved(path).c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
      zip_discard);
  if (!archive) throw bad_input("cannot write an NPZ file to {}; name a plain file", path.string());
  const auto failure = [&] {
    return unavailable("cannot write {}: {}", path.string(), zip_strerror(archive.get()));
  };
  for (const auto& [name, content] : arrays) {
    zip_source_t* source = zip_source_buffer(archive.get(), content.data(), content.size(), 0);
    const zip_int64_t index =
        zip_file_add(archive.get(), (name + std::string(kSuffix)).c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0)
      throw failure();
  }
  if (zip_close(archive.get()) != 0) throw failure();
  std::ignore = archive.release();  // closing has freed it
}

}  // namespace enginebench
