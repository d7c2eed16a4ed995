#pragma once

#include "runtime/data/part.h"

namespace enginebench {

// The place of a folder's name among those of a model's classes, whatever its case.
std::optional<size_t> find_class(const std::string& folder, const std::vector<std::string>& names);

// Photos in a folder for each class. The classes may lie in parts, or hold them, and all may be
// wrapped in further folders. A folder that bears one of the `known` names is a class, not a
// wrapper. Throws if there are several data sets.
Findings find_photos(const Folder& top, const std::vector<std::string>& known);
Findings find_photo_in_file(const std::filesystem::path& path);

}  // namespace enginebench
