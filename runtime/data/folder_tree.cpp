#include "runtime/data/folder_tree.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

constexpr int kMostFolderLevels = 8;

// Archives and disks bring folders of their own.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "lost+found";
}

class TreeReader {
 public:
  explicit TreeReader(DataReport& report) : report_(report) {}

  std::error_code fill(Folder& folder) {
    std::error_code error;
    std::vector<fs::directory_entry> subfolders;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path, error)) {
      std::string name = entry.path().filename().string();
      std::error_code broken_link;
      if (is_hidden(name)) {
        report_.leave_out("hidden file or folder", entry.path().string());
      } else if (entry.is_directory(broken_link)) {
        subfolders.push_back(entry);
      } else {
        folder.loose_images += has_image_name(name) ? 1 : 0;
        folder.files.push_back(std::move(name));
      }
    }
    if (error) return error;
    std::ranges::sort(folder.files);
    std::ranges::sort(subfolders);
    folder.images = folder.loose_images;
    entered_.push_back(fs::canonical(folder.path, error));
    for (const fs::directory_entry& entry : subfolders) add_subfolder(folder, entry);
    entered_.pop_back();
    return {};
  }

 private:
  void add_subfolder(Folder& parent, const fs::directory_entry& entry) {
    Folder folder{entry.path(), subset_named(entry.path().filename().string()), parent.depth + 1};
    if (!folder.subset) folder.subset = parent.subset;
    if (folder.depth > kMostFolderLevels) {
      report_.warn(fmt::format("a folder more than {} levels down is not read", kMostFolderLevels),
                   folder.path.string());
    } else if (entry.is_symlink() && !leads_somewhere_new(folder)) {
      report_.leave_out("link to a folder that is read already", folder.path.string());
    } else if (const std::error_code error = fill(folder)) {
      report_.warn("a folder cannot be listed: " + error.message(), folder.path.string());
    } else {
      parent.images += folder.images;
      parent.folders.push_back(std::move(folder));
    }
  }

  // Each part may link to a folder once.
  bool leads_somewhere_new(const Folder& link) {
    std::error_code unreadable;
    const fs::path target = fs::canonical(link.path, unreadable);
    const auto lies_in_target = [&](const fs::path& folder) {
      return std::ranges::mismatch(target, folder).in1 == target.end();
    };
    return std::ranges::none_of(entered_, lies_in_target) &&
           linked_.emplace(target, link.subset).second;
  }

  DataReport& report_;
  std::vector<fs::path> entered_;
  std::set<std::pair<fs::path, std::optional<Subset>>> linked_;
};

// Numbered endings, as of shards and split archives, would each be a kind of their own.
std::string kind_of_file(const std::string& name) {
  constexpr size_t kLongestEnding = 10;
  const std::string ending = lower_case(fs::path(name).extension().string());
  const bool is_plain =
      ending.size() > 1 && ending.size() <= kLongestEnding && ending[1] >= 'a' && ending[1] <= 'z';
  return is_plain ? escaped(ending) + " file" : "file with no known ending";
}

}  // namespace

const Folder* Folder::child(std::string_view name) const {
  const auto found = std::ranges::find(folders, name, &Folder::name);
  return found == folders.end() ? nullptr : &*found;
}

void Folder::for_each_file(
    const std::function<void(const Folder&, const std::string&)>& visit) const {
  auto file = files.begin();
  for (const Folder& folder : folders) {
    for (const auto end = std::ranges::lower_bound(files, folder.name()); file < end; ++file)
      visit(*this, *file);
    folder.for_each_file(visit);
  }
  for (; file != files.end(); ++file) visit(*this, *file);
}

Folder read_folder_tree(const fs::path& top, DataReport& report) {
  Folder folder{top};
  if (const std::error_code error = TreeReader(report).fill(folder))
    throw bad_input("cannot list {}: {}", top.string(), error.message());
  return folder;
}

void report_unused_files(const Folder& top, std::vector<FileId> used, DataReport& report) {
  std::ranges::sort(used);
  top.for_each_file([&](const Folder& folder, const std::string& name) {
    if (std::ranges::binary_search(used, &name)) return;
    const std::string kind = kind_of_file(name);
    report.leave_out(kind, (folder.path / name).string());
    for (const char* photo : {".heic", ".heif", ".avif", ".jxl", ".jp2", ".dng", ".ppm", ".pgm"}) {
      if (!kind.starts_with(photo)) continue;
      report.warn(fmt::format("{} photos cannot be read; convert them to JPEG or PNG", photo),
                  (folder.path / name).string());
      report.photos_in_other_formats.push_back((folder.path / name).string());
    }
  });
}

}  // namespace enginebench
