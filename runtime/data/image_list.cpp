#include "runtime/data/image_list.h"

#include <fmt/core.h>

#include <algorithm>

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

bool has_image_name(const std::string& name) {
  const std::string ending = lower_case(fs::path(name).extension().string());
  return ending == ".jpg" || ending == ".jpeg" || ending == ".png";
}

}  // namespace enginebench
