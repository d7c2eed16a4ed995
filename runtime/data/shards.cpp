#include "runtime/data/shards.h"

#include <fmt/core.h>

#include <utility>

#include "core/names.h"
#include "runtime/files/bad_record.h"
#include "runtime/files/folders.h"
#include "runtime/files/tfrecord.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

bool starts_with_a_record(const fs::path& path) {
  try {
    return next_tfrecord(RecordFile(path.string(), "TFRecord"), 0) > 0;
  } catch (const BadRecord&) {
    return false;
  }
}

Subset subset_of(const fs::path& shard) {
  const std::string name = lower_case(shard.filename().string());
  return name.starts_with("val") || name.starts_with("test") ? Subset::test : Subset::train;
}

}  // namespace

std::map<Subset, std::vector<fs::path>> find_shards(const fs::path& path) {
  std::map<Subset, std::vector<fs::path>> parts;
  if (!is_folder(path)) {
    if (starts_with_a_record(path)) parts[Subset::train] = {path};
    return parts;
  }
  for (const std::string& name : visible_names(path)) {
    // A shard that is damaged from its first byte on is known by its name, and must be reported.
    const bool has_shard_name =
        name.find("-of-0") != std::string::npos && fs::path(name).extension().empty();
    if (has_shard_name || starts_with_a_record(path / name))
      parts[subset_of(name)].push_back(path / name);
  }
  return parts;
}

ImageList list_shards(const std::vector<fs::path>& shards, DataReport& report) {
  ImageList list;
  for (const fs::path& shard : shards) {
    list.files.push_back(shard.string());
    int64_t offset = 0;
    try {
      const RecordFile file(shard.string(), "TFRecord");
      while (offset < file.size()) {
        const int64_t next = next_tfrecord(file, offset);
        list.entries.push_back({list.files.size() - 1, {}, std::exchange(offset, next)});
      }
    } catch (const BadRecord& fault) {
      report.skip(fmt::format("{}, with the rest of its shard", fault.what()),
                  fmt::format("{} at byte {}", shard.string(), offset));
    }
  }
  return list;
}

}  // namespace enginebench
