#pragma once

#include "runtime/data/data_files.h"
#include "runtime/data/image_list.h"

// Photos in a folder for each class, perhaps under train/ and val/.
namespace enginebench {

// The folder that holds the classes of each part. None, if there are no image files.
std::map<Subset, std::filesystem::path> find_class_folders(const std::filesystem::path& folder);

// The subfolders that hold images, sorted.
std::vector<std::string> class_names_in(const std::filesystem::path& folder);

// The class names[i] gets label i + 1, as ImageNet's does in TFRecords. Without `names`, all images
// are listed with no label.
ImageList list_class_folders(const std::filesystem::path& folder,
                             const std::vector<std::string>* names, DataReport& report);

}  // namespace enginebench
