#include "runtime/data/class_folders.h"

#include <algorithm>

#include "runtime/files/folders.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

constexpr int kMostFolderLevels = 3;

// Calls visit(path) for the images in and below a folder, until it returns false.
template <typename Visit>
bool for_each_image(const fs::path& folder, VisitedFolders& visited, Visit visit,
                    int levels = kMostFolderLevels) {
  if (!visited.is_new(folder)) return true;
  return std::ranges::all_of(visible_names(folder), [&](const std::string& name) {
    if (has_image_name(name)) return visit(folder / name);
    return levels == 0 || !is_folder(folder / name) ||
           for_each_image(folder / name, visited, visit, levels - 1);
  });
}

// The search of a class starts with this, so that a link back up brings in no other class.
VisitedFolders having_visited(const fs::path& folder) {
  VisitedFolders visited;
  visited.is_new(folder);
  return visited;
}

bool holds_images(const fs::path& folder, VisitedFolders visited = {}) {
  return is_folder(folder) &&
         !for_each_image(folder, visited, [](const fs::path&) { return false; });
}

}  // namespace

std::map<Subset, fs::path> find_class_folders(const fs::path& folder) {
  std::map<Subset, fs::path> parts;
  if (!is_folder(folder)) return parts;
  // The first name of each part that is there.
  for (const char* name : {"train", "training", "val", "validation", "valid", "test"}) {
    const Subset subset =
        std::string_view(name).starts_with("train") ? Subset::train : Subset::test;
    // A class may bear such a name too, but has no classes of its own.
    if (is_folder(folder / name) && !class_names_in(folder / name).empty())
      parts.emplace(subset, folder / name);
  }
  if (parts.empty() && holds_images(folder)) parts[Subset::train] = folder;
  return parts;
}

std::vector<std::string> class_names_in(const fs::path& folder) {
  std::vector<std::string> names = visible_names(folder);
  std::erase_if(names, [&](const std::string& name) {
    return has_image_name(name) || !holds_images(folder / name, having_visited(folder));
  });
  return names;
}

ImageList list_class_folders(const fs::path& folder, const std::vector<std::string>* names,
                             DataReport& report) {
  ImageList list;
  for (const std::string& name : visible_names(folder)) {
    const auto add = [&](const fs::path& image) {
      const auto known = names != nullptr ? std::ranges::find(*names, name) - names->begin() : -1;
      if (names != nullptr && known == std::ssize(*names)) {
        report.skip(has_image_name(name) ? "image in no class's folder"
                                         : "class that the model does not know",
                    image.string());
      } else {
        list.add_file(image, {static_cast<double>(known + 1)});
      }
      return true;
    };
    if (has_image_name(name)) {
      add(folder / name);
    } else if (is_folder(folder / name)) {
      VisitedFolders visited = having_visited(folder);
      for_each_image(folder / name, visited, add);
    }
  }
  return list;
}

}  // namespace enginebench
