#include "runtime/data/class_folders.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

using Folders = std::vector<const Folder*>;
using Names = std::vector<std::string>;

Folders subfolders_with_photos(const Folder& folder) {
  Folders found;
  for (const Folder& child : folder.folders) {
    if (child.images > 0) found.push_back(&child);
  }
  return found;
}

// A few loose photos beside the classes do not change what a folder is.
bool holds_classes(const Folder& folder) { return folder.images > 2 * folder.loose_images; }

// A class may bear a part's name too, as trains do, but has no classes of its own. So may a
// wrapper, as train_test_split does, but it has several parts of its own.
std::set<Subset> parts_in(const Folder& folder) {
  std::set<Subset> parts;
  for (const Folder& child : folder.folders) {
    const auto subset = subset_named(child.name());
    if (subset && holds_classes(child) && parts_in(child).size() < 2) parts.insert(*subset);
  }
  return parts;
}

bool holds_parts(const Folder& folder) { return !parts_in(folder).empty(); }

// As in cat/train, cat/test, dog/train and dog/test.
bool classes_hold_parts(const Folder& folder) {
  std::set<Subset> seen;
  for (const Folder* group : subfolders_with_photos(folder)) {
    if (!holds_classes(*group)) return false;
    for (const Folder* part : subfolders_with_photos(*group)) {
      const auto subset = subset_named(part->name());
      if (!subset || holds_classes(*part)) return false;
      seen.insert(*subset);
    }
  }
  return seen.size() > 1 && subfolders_with_photos(folder).size() > 1;
}

// Goes down through the folders that an archive leaves round the classes.
const Folder* without_wrappers(const Folder* folder, const Names& known) {
  const Folders children = subfolders_with_photos(*folder);
  const bool is_wrapper = children.size() == 1 && holds_classes(*folder) &&
                          holds_classes(*children[0]) && !find_class(children[0]->name(), known);
  return is_wrapper ? without_wrappers(children[0], known) : folder;
}

// The highest folders that are divided into parts.
void collect_divided(const Folder& folder, int levels, Folders& found) {
  if (holds_parts(folder) || classes_hold_parts(folder)) return found.push_back(&folder);
  const Folders children = subfolders_with_photos(folder);
  if (children.size() > 1 && levels-- == 0) return;
  for (const Folder* child : children) collect_divided(*child, levels, found);
}

// Photos with a class's name, or without one.
struct PhotoGroup {
  const Folder* folder;
  std::optional<std::string> class_name;
};

void add_photos(const PhotoGroup& group, const Listing& listing, ImageList& list) {
  const Folder* last = nullptr;  // whose class has been looked up
  std::optional<std::string> name;
  std::optional<size_t> index;
  group.folder->for_each_file([&](const Folder& folder, const std::string& file) {
    if (!has_image_name(file)) return;
    if (!listing.needs_labels) return list.add_file(folder.path / file, {});
    if (std::exchange(last, &folder) != &folder) {
      name = group.class_name;
      if (!name && &folder != group.folder)
        name = folder.path.lexically_relative(group.folder->path).begin()->string();
      index = name ? find_class(*name, listing.report.class_names) : std::nullopt;
    }
    if (index)
      return list.add_file(folder.path / file, {static_cast<double>(*index + listing.first_class)});
    listing.report.skip(name ? "class that the model does not know" : "image in no class's folder",
                        (folder.path / file).string());
  });
}

std::string unlabelled_photos(const std::string& origin) {
  return fmt::format("there are no labels for {}; put the photos in a folder for each class",
                     origin);
}

Part part_of_photos(const std::string& origin, const std::vector<PhotoGroup>& groups) {
  Part part{origin, ""};
  for (const auto& [folder, class_name] : groups) {
    folder->for_each_file([&](const Folder& /*folder*/, const std::string& file) {
      if (has_image_name(file)) part.files.push_back(&file);
    });
    if (class_name) {
      part.class_names.push_back(*class_name);
    } else {
      for (const Folder* child : subfolders_with_photos(*folder))
        part.class_names.push_back(child->name());
    }
  }
  part.size = counted(std::ssize(part.files), "photo");
  if (part.class_names.empty()) part.lacks_labels = unlabelled_photos(origin);
  part.list_images = [groups](const Listing& listing) {
    ImageList list;
    for (const PhotoGroup& group : groups) add_photos(group, listing, list);
    return list;
  };
  return part;
}

// Of train, train_masks and train2, the first. Of train1 and train2, both.
Folders folders_of_part(const Folder& parent, Subset subset, DataReport& report) {
  Folders found = subfolders_with_photos(parent);
  std::erase_if(found, [&](const Folder* child) { return subset_named(child->name()) != subset; });
  if (found.empty()) return found;
  const Folder* best = std::ranges::min(found, {}, [](const Folder* child) {
    return std::tuple(!holds_classes(*child), words_of(child->name()).size(), child->name().size());
  });
  const auto is_numbered = [](const Folder* child) {
    return child->name().find_first_of("0123456789") != std::string::npos;
  };
  std::erase_if(found, [&](const Folder* child) {
    if (child == best || (is_numbered(best) && words_of(child->name()) == words_of(best->name())))
      return false;
    report.warn(fmt::format("only {} is the {} part; name a second with another --data_dir",
                            escaped(best->path.string()), title_of(subset)),
                child->path.string());
    return true;
  });
  return found;
}

Findings divide_photos(const Folder& top, const Names& known) {
  Findings found;
  const bool parts_come_first = holds_parts(top);
  for (const Subset subset : {Subset::train, Subset::validation, Subset::test}) {
    std::vector<PhotoGroup> groups;
    std::string origin;
    if (parts_come_first) {
      for (const Folder* folder : folders_of_part(top, subset, found.report)) {
        groups.push_back({without_wrappers(folder, known), {}});
        origin += (origin.empty() ? "" : " and ") + groups.back().folder->path.string();
      }
    } else {
      for (const Folder* group : subfolders_with_photos(top)) {
        for (const Folder* folder : folders_of_part(*group, subset, found.report)) {
          groups.push_back({folder, group->name()});
          origin = (top.path / "*" / folder->name()).string();
        }
      }
    }
    if (!groups.empty()) found.parts[subset] = part_of_photos(origin, groups);
  }
  for (const Folder* folder : parts_come_first ? subfolders_with_photos(top) : Folders()) {
    if (!subset_named(folder->name()))
      found.report.warn("photos beside the parts, in no part's folder, are left out",
                        folder->path.string());
  }
  return found;
}

// As in Tiny ImageNet, whose val/images has its labels in a text file.
void unlabel_lone_folders(Findings& found) {
  const auto training = found.parts.find(Subset::train);
  if (training == found.parts.end() || training->second.class_names.size() < 2) return;
  for (auto& [subset, part] : found.parts) {
    if (part.class_names.size() != 1 ||
        find_class(part.class_names[0], training->second.class_names))
      continue;
    part.lacks_labels = unlabelled_photos(part.origin);
  }
}

}  // namespace

std::optional<size_t> find_class(const std::string& folder, const Names& names) {
  const std::string name = escaped(folder);
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  // Version 0.1.0 kept the names that are not UTF-8 in this form.
  if (found == names.end()) found = std::ranges::find(names, as_json_stores_it(folder));
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

Findings find_photos(const Folder& top, const Names& known) {
  if (top.images == 0) return {};
  Folders divided;
  collect_divided(top, 1, divided);
  // Parts below a class are only that class's subfolders.
  std::erase_if(divided, [&](const Folder* folder) {
    return folder != &top && find_class(folder->name(), known).has_value();
  });
  if (divided.size() > 1) {
    throw bad_input("{} holds several data sets ({} and {}); name the one that you want",
                    top.path.string(), divided[0]->path.string(), divided[1]->path.string());
  }
  if (divided.size() == 1 && 2 * divided[0]->images > top.images) {
    Findings found = divide_photos(*divided[0], known);
    unlabel_lone_folders(found);
    return found;
  }

  Findings found;
  const Folder& classes = *without_wrappers(&top, known);
  found.parts[Subset::train] = part_of_photos(classes.path.string(), {{&classes, {}}});
  for (const Folder* group : subfolders_with_photos(classes)) {
    for (const Folder* inner : subfolders_with_photos(*group)) {
      if (subset_named(inner->name()))
        found.report.warn("a folder that is named like a part is read with the rest of its class",
                          inner->path.string());
    }
  }
  return found;
}

Findings find_photo_in_file(const std::filesystem::path& path) {
  Part part{path.string(), "1 photo", {}, unlabelled_photos(path.string())};
  part.list_images = [path](const Listing& /*listing*/) {
    ImageList list;
    list.add_file(path, {});
    return list;
  };
  return {{{Subset::train, part}}};
}

}  // namespace enginebench
