#include "runtime/data/image_list.h"

#include <algorithm>

#include "core/error.h"
#include "core/names.h"

namespace enginebench {

namespace fs = std::filesystem;

void ImageList::add_file(const fs::path& path, std::array<double, 2> labels) {
  entries.push_back({files.size(), labels});
  files.push_back(path.string());
}

void ImageList::append(ImageList more) {
  for (Entry& entry : more.entries) entry.file += files.size();
  entries.insert(entries.end(), more.entries.begin(), more.entries.end());
  std::ranges::move(more.files, std::back_inserter(files));
}

std::string ImageList::name_of(const Entry& entry) const {
  return entry.offset < 0 ? files[entry.file]
                          : fmt::format("{} at byte {}", files[entry.file], entry.offset);
}

std::vector<std::string> visible_names(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename().string();
    // Archives and disks bring folders of their own.
    if (!name.starts_with('.') && name != "__MACOSX" && name != "lost+found")
      names.push_back(std::move(name));
  }
  if (error) throw bad_input("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(names);
  return names;
}

bool has_image_name(const std::string& name) {
  const std::string ending = lower_case(fs::path(name).extension().string());
  return ending == ".jpg" || ending == ".jpeg" || ending == ".png";
}

bool is_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

}  // namespace enginebench
