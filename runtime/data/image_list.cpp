#include "runtime/data/image_list.h"

#include <fmt/format.h>

#include <algorithm>

namespace enginebench {

namespace fs = std::filesystem;

void ImageList::add_file(const fs::path& path, std::array<double, 2> labels) {
  entries.push_back({files.size(), labels});
  files.push_back(path.string());
}

void ImageList::add_array(Array images, std::span<const int32_t> labels) {
  for (int64_t row = 0; row < images.shape[0]; ++row)
    entries.push_back({files.size(), {labels.empty() ? 0.0 : labels[row]}, row});
  files.push_back(images.origin);
  arrays.emplace(files.size() - 1, std::move(images));
}

void ImageList::append(ImageList more) {
  for (Dropped& image : more.dropped) image.place += entries.size();
  std::ranges::move(more.dropped, std::back_inserter(dropped));
  for (auto& [file, array] : more.arrays) arrays[file + files.size()] = std::move(array);
  for (Entry& entry : more.entries) entry.file += files.size();
  for (auto& [file, place] : more.unpacked) unpacked[file + files.size()] = std::move(place);
  entries.insert(entries.end(), more.entries.begin(), more.entries.end());
  std::ranges::move(more.files, std::back_inserter(files));
}

RecordFile ImageList::open(const Entry& entry) const {
  const auto place = unpacked.find(entry.file);
  if (place != unpacked.end()) return {*place->second.file, place->second.start, "TFRecord"};
  return {files[entry.file], entry.offset < 0 ? "image" : "TFRecord"};
}

std::string ImageList::name_of(const Entry& entry) const {
  return entry.offset < 0 ? files[entry.file]
                          : fmt::format("{} at byte {}", files[entry.file], entry.offset);
}

}  // namespace enginebench
