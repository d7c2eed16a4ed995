#include "runtime/data/tubs.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "runtime/data/tub_reader.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

using Tubs = std::vector<const Folder*>;

// What is left of a tub that never got a record. Other data may have such files too.
bool is_empty_tub(const Folder& folder) {
  return folder.folders.empty() && std::ssize(folder.files) > folder.loose_images &&
         std::ranges::all_of(folder.files, [](const std::string& name) {
           return has_image_name(name) || name == "meta.json" || name == "manifest.json";
         });
}

void collect_tubs(const Folder& folder, Tubs& tubs, int64_t& records) {
  const TubFiles files(folder);
  if (files.is_tub() || is_empty_tub(folder)) tubs.push_back(&folder);
  const Folder* images = files.is_version_2() ? folder.child("images") : nullptr;
  records += images != nullptr ? std::max<int64_t>(images->images, 1)
                               : std::ssize(files.records) + std::ssize(files.catalogs);
  for (const Folder& child : folder.folders) {
    if (&child != images) collect_tubs(child, tubs, records);
  }
}

Part part_of_tubs(const Tubs& tubs) {
  Part part{tubs[0]->path.string(), counted(std::ssize(tubs), "tub")};
  if (tubs.size() > 1) part.origin += fmt::format(" and {} more", tubs.size() - 1);
  for (const Folder* tub : tubs) {
    const Folder* images = TubFiles(*tub).is_version_2() ? tub->child("images") : tub;
    for (const std::string& name : tub->files) {
      if (is_tub_file(name)) part.files.push_back(&name);
    }
    if (images == nullptr) continue;
    for (const std::string& name : images->files) {
      if (has_image_name(name)) part.files.push_back(&name);
    }
  }
  part.list_images = [tubs](Listing& listing) {
    DataReport& report = listing.report;
    ImageList frames;
    for (const Folder* tub : tubs) {
      // Twice, its frames would land on both sides of the split.
      if (!listing.tubs_read.insert(std::filesystem::weakly_canonical(tub->path)).second) {
        report.remark("a tub that is named twice is read once", tub->path.string());
        continue;
      }
      ImageList more = list_tub(*tub, listing.needs_labels, report);
      if (more.entries.empty() && tubs.size() > 1)
        report.remark("a tub has no usable record", tub->path.string());
      frames.append(std::move(more));
    }
    return frames;
  };
  return part;
}

}  // namespace

TubFindings find_tubs(const Folder& top) {
  TubFindings found;
  Tubs tubs;
  collect_tubs(top, tubs, found.records);
  const bool is_divided = std::ranges::count(tubs, Subset::train, &Folder::subset) > 0;
  std::map<Subset, Tubs> parts;
  for (const Folder* tub : tubs)
    parts[is_divided ? tub->subset.value_or(Subset::train) : Subset::train].push_back(tub);
  for (const auto& [subset, members] : parts) found.parts[subset] = part_of_tubs(members);
  return found;
}

bool holds_tubs(const std::filesystem::path& path) {
  DataReport unheard;
  try {
    return find_tubs(read_folder_tree(path, unheard)).records > 0;
  } catch (const Error&) {
    return false;
  }
}

bool is_tub_file(const std::string& name) {
  return name == "manifest.json" || name == "meta.json" || name == "exclude.json" ||
         name.ends_with(".catalog_manifest") || TubFiles({.path = {}, .files = {name}}).is_tub();
}

}  // namespace enginebench
