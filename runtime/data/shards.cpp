#include "runtime/data/shards.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/bad_record.h"
#include "runtime/files/scratch_file.h"
#include "runtime/formats/images/decode.h"
#include "runtime/formats/tfrecord.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

// Empty if the file does not start with a whole record.
std::string first_record(const fs::path& path) {
  try {
    const RecordFile file(path.string(), "TFRecord");
    return is_gzipped_tfrecord(file) ? read_framed_record(*open_plain_or_gzip(path))
                                     : file.read(0, next_tfrecord(file, 0));
  } catch (const BadRecord&) {
    return "";
  }
}

bool is_photo_record(std::string_view record) {
  return record.find("image/encoded") != std::string_view::npos;
}

// Below the top, opening each of a million annotations would take too long.
bool may_be_shard(const Folder& folder, const std::string& name) {
  if (has_image_name(name) || name.find("tfevents") != std::string::npos) return false;
  const std::string ending = lower_case(fs::path(name).extension().string());
  return folder.depth == 0 || ending.empty() || ending == ".gz" || has_shard_name(name);
}

// Gzip cannot be read from the middle, so such a shard is unpacked for the length of the run.
void list_gzipped_shard(const fs::path& shard, const std::shared_ptr<ScratchFile>& scratch,
                        int64_t& offset, ImageList& list) {
  list.unpacked[list.files.size() - 1] = {scratch, scratch->size()};
  const std::unique_ptr<ByteSource> source = open_plain_or_gzip(shard);
  for (std::string record; !(record = read_framed_record(*source)).empty();) {
    scratch->append(record);
    list.entries.push_back({list.files.size() - 1, {}, offset});
    offset += std::ssize(record);
  }
}

ImageList list_shards(const std::vector<fs::path>& shards, DataReport& report) {
  ImageList list;
  std::shared_ptr<ScratchFile> scratch;
  for (const fs::path& shard : shards) {
    list.files.push_back(shard.string());
    const size_t entries_before = list.entries.size();
    int64_t offset = 0;
    try {
      const RecordFile file(shard.string(), "TFRecord");
      if (is_gzipped_tfrecord(file)) {
        if (!scratch) scratch = std::make_shared<ScratchFile>("unpacking gzipped shards");
        list_gzipped_shard(shard, scratch, offset, list);
      } else {
        while (offset < file.size()) {
          const int64_t next = next_tfrecord(file, offset);
          list.entries.push_back({list.files.size() - 1, {}, std::exchange(offset, next)});
        }
      }
      if (list.entries.size() == entries_before) report.warn("a shard is empty", shard.string());
    } catch (const BadRecord& fault) {
      report.skip(fmt::format("{}, with the rest of its shard", fault.what()),
                  fmt::format("{} at byte {}", shard.string(), offset));
    }
  }
  return list;
}

// The N of NAME-00000-of-N, or 0.
int64_t shards_promised(const fs::path& shard) {
  const std::string name = shard.filename().string();
  const size_t at = name.rfind("-of-");
  int64_t count = 0;
  if (at != std::string::npos) std::from_chars(&name[at + 4], name.data() + name.size(), count);
  return count;
}

Part part_of_shards(const std::vector<fs::path>& shards, bool expects_all) {
  Part part{shards[0].string(), counted(std::ssize(shards), "shard")};
  if (shards.size() > 1) part.origin += fmt::format(" and {} more", shards.size() - 1);
  part.list_images = [=](Listing& listing) {
    DataReport& report = listing.report;
    if (const int64_t promised = shards_promised(shards[0]);
        expects_all && promised > std::ssize(shards)) {
      report.warn(fmt::format("only {} of {} shards are there", shards.size(), promised),
                  shards[0].string());
    }
    return list_shards(shards, report);
  };
  return part;
}

}  // namespace

ShardFindings find_shards(const Folder& top) {
  struct Shard {
    fs::path path;
    FileId file;
    std::optional<Subset> subset;
    int depth;
  };
  ShardFindings found;
  std::vector<Shard> shards;
  top.for_each_file([&](const Folder& folder, const std::string& name) {
    if (!may_be_shard(folder, name)) return;
    const fs::path path = folder.path / name;
    const bool is_named = has_shard_name(name);
    const std::string record = is_named && found.hold_photos ? "" : first_record(path);
    if (!is_named && record.empty()) return;
    // Both copies of a shard would land on both sides of the split.
    if (name.ends_with(".gz") && std::ranges::binary_search(folder.files, path.stem().string()))
      return;
    found.hold_photos |= is_photo_record(record);
    shards.push_back(
        {path, &name, folder.subset ? folder.subset : subset_named(name), folder.depth});
  });
  if (shards.empty()) return found;
  found.depth = std::ranges::min(shards, {}, &Shard::depth).depth;

  // A wrapper such as train_data/ may hold every part, so a shard's own name can overrule it.
  const bool folders_tell_parts = std::ranges::any_of(shards, [&](const Shard& shard) {
    return shard.depth > 0 && shard.subset != shards[0].subset;
  });
  for (const Subset subset : {Subset::train, Subset::validation, Subset::test}) {
    std::vector<fs::path> paths;
    std::vector<FileId> files;
    for (const Shard& shard : shards) {
      const auto own = folders_tell_parts ? std::nullopt : subset_named(*shard.file);
      if (own.value_or(shard.subset.value_or(Subset::train)) != subset) continue;
      paths.push_back(shard.path);
      files.push_back(shard.file);
    }
    if (paths.empty()) continue;
    found.parts[subset] = part_of_shards(paths, true);
    found.parts[subset].files = std::move(files);
  }
  return found;
}

ShardFindings find_shard_in_file(const fs::path& path) {
  ShardFindings found;
  if (!first_record(path).empty() || (has_shard_name(path.filename().string()) && fs::exists(path)))
    found.parts[Subset::train] = part_of_shards({path}, false);
  return found;
}

bool has_shard_name(const std::string& name) {
  fs::path plain = lower_case(name);
  if (plain.extension() == ".gz") plain = plain.stem();
  const std::string ending = plain.extension().string();
  return ending.starts_with(".tfrec") || ending.starts_with(".record") ||
         (ending.empty() && name.find("-of-0") != std::string::npos);
}

}  // namespace enginebench
