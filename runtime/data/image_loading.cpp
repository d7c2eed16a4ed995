#include "runtime/data/image_loading.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/error.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/encoding.h"
#include "runtime/data/shards.h"
#include "runtime/data/tubs.h"
#include "runtime/files/folders.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

// What one path holds. At most one of the three is not empty.
struct Found {
  explicit Found(const fs::path& path) {
    if (is_folder(path) && holds_arrays(path)) return;
    if (is_folder(path)) tubs = find_tubs(path);
    if (tubs.empty()) shards = find_shards(path);
    if (tubs.empty() && shards.empty()) class_folders = find_class_folders(path);
  }
  bool empty() const { return tubs.empty() && shards.empty() && class_folders.empty(); }
  bool has(Subset subset) const {
    return shards.contains(subset) || class_folders.contains(subset) ||
           (subset == Subset::train && !tubs.empty());
  }

  std::vector<fs::path> tubs;
  std::map<Subset, std::vector<fs::path>> shards;
  std::map<Subset, fs::path> class_folders;
};

void require_suits_model(const fs::path& path, const Found& found, const Model& model) {
  if (!found.tubs.empty() && !model.drives) {
    throw bad_input(
        "{} holds a Donkey Car's recordings, which {} cannot learn; use --model=donkey_linear or "
        "donkey_categorical",
        path.string(), model.name);
  }
  if (found.tubs.empty() && model.drives) {
    throw bad_input(
        "{} holds images but no tub's records (manifest.json with catalogs, or record_N.json); "
        "name the tub's own folder, or check --model",
        path.string());
  }
  if (!model.takes_images())
    throw bad_input("{} holds photos, which {} does not take; use a model such as resnet50",
                    path.string(), model.name);
}

ExampleTable table_of(const ImageSet& images, const Model& model, bool with_targets) {
  const std::vector<ImageList::Entry>& entries = images.list().entries;
  ExampleTable table{std::ssize(entries), DType::u8, {}};
  if (with_targets) {
    const size_t row_bytes = model.heads.size() * sizeof(double);
    Array labels{"the labels",
                 {table.count, std::ssize(model.heads)},
                 {ScalarType::Kind::floating, sizeof(double)},
                 std::vector<std::byte>(entries.size() * row_bytes)};
    for (size_t n = 0; n < entries.size(); ++n)
      std::memcpy(&labels.bytes[n * row_bytes], entries[n].labels.data(), row_bytes);
    table.columns = encode_labels(labels, model);
  }
  table.columns.insert(table.columns.begin(), {images.image_bytes(), {}});
  return table;
}

class Loader {
 public:
  Loader(const DataRequest& request, bool with_targets)
      : request_(request), report_(*request.report), with_targets_(with_targets) {}

  // Throws if nothing of it is usable.
  void add(const fs::path& path, const Found& found, Subset subset, Subset destination) {
    const size_t tubs_before = tubs_seen_.size();
    const std::shared_ptr<ImageSet> images = image_set(list(found, subset));
    if (!found.tubs.empty() && tubs_seen_.size() == tubs_before) return;
    if (request_.checks_photos || !images->holds_photos())
      images->drop_unusable(report_, request_.progress);
    if (images->list().entries.empty()) {
      std::string causes;
      for (const std::string& cause : report_.take_news()) causes += "\n  " + cause;
      throw bad_input("{} has no usable record{}", path.string(),
                      causes.empty()
                          ? ": it has none, or all are deleted; record some, or leave it out"
                          : "; mend it, or leave it out" + causes);
    }
    const auto [part, is_first] = parts_.emplace(destination, images);
    if (!is_first) part->second->take_over(*images);
  }

  std::map<Subset, Examples> examples() const {
    std::map<Subset, Examples> all;
    for (const auto& [subset, images] : parts_)
      all[subset] = {table_of(*images, request_.model, with_targets_), images, request_.report};
    return all;
  }

 private:
  std::shared_ptr<ImageSet> image_set(ImageList list) const {
    const Model& model = request_.model;
    return std::make_shared<ImageSet>(std::move(list), model,
                                      with_targets_ && !model.drives ? model.heads[0].width : 0,
                                      request_.augmentations, request_.threads);
  }

  ImageList list(const Found& found, Subset subset) {
    if (!found.shards.empty()) return list_shards(found.shards.at(subset), report_);
    if (!found.class_folders.empty())
      return list_class_folders(found.class_folders.at(subset),
                                with_targets_ ? &request_.model.class_names : nullptr, report_);
    ImageList frames;
    for (const fs::path& tub : found.tubs) {
      // Twice, its frames would land on both sides of the split.
      if (!tubs_seen_.insert(fs::weakly_canonical(tub)).second) {
        report_.remark("a tub that is named twice is read once", tub.string());
        continue;
      }
      ImageList more = list_tub(tub, with_targets_, report_);
      if (more.entries.empty() && found.tubs.size() > 1)
        report_.remark("a tub has no usable record", tub.string());
      frames.append(std::move(more));
    }
    return frames;
  }

  const DataRequest& request_;
  DataReport& report_;
  bool with_targets_;
  std::set<fs::path> tubs_seen_;
  std::map<Subset, std::shared_ptr<ImageSet>> parts_;
};

}  // namespace

std::optional<std::map<Subset, Examples>> load_image_files(const DataRequest& request,
                                                           Wanted wanted, bool with_targets) {
  const std::vector<Found> all(request.paths.begin(), request.paths.end());
  if (std::ranges::all_of(all, &Found::empty)) return std::nullopt;
  Loader loader(request, with_targets);
  for (size_t i = 0; i < all.size(); ++i) {
    const fs::path& path = request.paths[i];
    if (all[i].empty()) {
      throw bad_input("{} {}, unlike the other data; check the path, or leave it out",
                      path.string(),
                      fs::exists(path) ? "holds no tub and no image files" : "does not exist");
    }
    require_suits_model(path, all[i], request.model);
    for (const Subset subset : {Subset::train, Subset::test}) {
      if (!all[i].has(subset) || !is_wanted(subset, wanted, all[i].has(Subset::test))) continue;
      loader.add(path, all[i], subset, wanted == Wanted::both ? subset : Subset::train);
    }
  }
  return loader.examples();
}

std::vector<std::string> find_class_names(const std::vector<fs::path>& paths) {
  std::set<std::string> names;
  for (const fs::path& path : paths) {
    const Found found(path);
    if (found.class_folders.empty()) continue;
    for (std::string& name : class_names_in(found.class_folders.begin()->second))
      names.insert(std::move(name));
  }
  return {names.begin(), names.end()};
}

}  // namespace enginebench
