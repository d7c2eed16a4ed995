#include "runtime/data/data_files.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/folders.h"
#include "runtime/files/idx.h"
#include "runtime/files/npy.h"
#include "runtime/files/npz.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

std::vector<DataPart> read_npz(const fs::path& path, Wanted wanted, const MemoryBudget& budget) {
  const NpzFile file(path);
  const std::vector<std::string> names = file.names();
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  if (!has("x") && !has("x_train") && !has("x_test")) {
    throw bad_input(
        "{} holds the arrays [{}]; name them x and y, or x_train, y_train, x_test and "
        "y_test",
        path.string(), join(std::vector<std::string_view>(names.begin(), names.end())));
  }
  if (has("y_test") && !has("x_test")) {
    throw bad_input("{} has y_test but no x_test; save both or neither", path.string());
  }

  std::vector<DataPart> parts;
  for (const Subset subset : {Subset::train, Subset::test}) {
    if (!is_wanted(subset, wanted, has("x_test"))) continue;
    const std::string suffix = subset == Subset::test ? "_test" : has("x_train") ? "_train" : "";
    if (auto x = file.read("x" + suffix, budget)) {
      parts.push_back({subset, std::move(*x), file.read("y" + suffix, budget)});
    }
  }
  return parts;
}

// The name without what differs between copies: case, ".gz", and a dot in place of a hyphen.
std::string plain_name(const fs::path& path) {
  std::string name = lower_case(path.filename().string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  std::ranges::replace(name, '.', '-');
  return name;
}

// By plain name. Of two copies, the one with the shorter name is the unpacked one.
std::map<std::string, fs::path> files_in(const fs::path& folder) {
  std::map<std::string, fs::path> files;
  for (const std::string& name : visible_names(folder)) {
    const fs::path path = folder / name;
    std::error_code broken_link;
    if (!fs::is_regular_file(path, broken_link)) continue;
    fs::path& known = files[plain_name(path)];
    if (known.empty() || path.string().size() < known.string().size()) known = path;
  }
  return files;
}

constexpr std::string_view kImagesSuffix = "images-idx3-ubyte";

DataPart read_idx_pair(const fs::path& images, Subset subset, const MemoryBudget& budget) {
  DataPart part{subset, read_idx(*open_plain_or_gzip(images), budget), {}};
  const std::string name = plain_name(images);
  if (!name.ends_with(kImagesSuffix)) return part;
  const auto files = files_in(images.has_parent_path() ? images.parent_path() : ".");
  const auto labels =
      files.find(name.substr(0, name.size() - kImagesSuffix.size()) + "labels-idx1-ubyte");
  if (labels != files.end()) part.y = read_idx(*open_plain_or_gzip(labels->second), budget);
  return part;
}

std::vector<DataPart> read_folder(const fs::path& folder, Wanted wanted,
                                  const MemoryBudget& budget) {
  std::map<Subset, fs::path> images;
  std::vector<fs::path> archives;
  bool has_test_labels = false;
  for (const auto& [name, path] : files_in(folder)) {
    if (name.ends_with("-npz")) archives.push_back(path);
    const bool is_test =
        name.find("t10k-") != std::string::npos || name.find("test-") != std::string::npos;
    has_test_labels |= is_test && name.ends_with("labels-idx1-ubyte");
    if (!name.ends_with(kImagesSuffix)) continue;
    const auto [known, added] = images.emplace(is_test ? Subset::test : Subset::train, path);
    if (!added) {
      throw bad_input("{} holds several data sets ({} and {}); give each a folder of its own",
                      folder.string(), known->second.filename().string(), path.filename().string());
    }
  }
  if (images.empty() && archives.size() == 1) return read_npz(archives[0], wanted, budget);
  if (images.empty() && !archives.empty()) {
    throw bad_input("{} holds several NPZ files; name each one that you want with --data_dir",
                    folder.string());
  }
  if (images.empty()) {
    throw bad_input(
        "{} holds no data; expected a tub or a folder of tubs, a folder of images for each class, "
        "TFRecord shards, IDX files such as train-images-idx3-ubyte.gz, or an NPZ file",
        folder.string());
  }
  if (has_test_labels && !images.contains(Subset::test)) {
    throw bad_input("{} has test labels but no test images; add t10k-images-idx3-ubyte",
                    folder.string());
  }

  std::vector<DataPart> parts;
  for (const auto& [subset, path] : images) {
    if (is_wanted(subset, wanted, images.contains(Subset::test))) {
      parts.push_back(read_idx_pair(path, subset, budget));
    }
  }
  return parts;
}

}  // namespace

bool is_wanted(Subset subset, Wanted wanted, bool has_test_part) {
  if (wanted == Wanted::test_or_else_train) return (subset == Subset::test) == has_test_part;
  return wanted == Wanted::both || (subset == Subset::test) == (wanted == Wanted::test);
}

bool holds_arrays(const fs::path& folder) {
  return std::ranges::any_of(files_in(folder), [](const auto& file) {
    return file.first.ends_with("-npz") || file.first.ends_with(kImagesSuffix);
  });
}

std::vector<DataPart> read_data(const fs::path& path, Wanted wanted, const MemoryBudget& budget) {
  if (is_folder(path)) return read_folder(path, wanted, budget);

  std::string start(kNpyMagic.size(), '\0');
  start.resize(open_plain_or_gzip(path)->read_some(std::as_writable_bytes(std::span(start))));
  if (start.starts_with("PK")) return read_npz(path, wanted, budget);
  if (start != kNpyMagic && !is_idx(start)) {
    throw bad_input("{} is {}; give an NPZ, NPY or IDX file, or a folder of IDX files",
                    path.string(), start.empty() ? "empty" : "in no known data format");
  }

  std::vector<DataPart> parts;
  if (wanted == Wanted::test) return parts;
  parts.push_back(start == kNpyMagic
                      ? DataPart{Subset::train, read_npy(*open_plain_or_gzip(path), budget), {}}
                      : read_idx_pair(path, Subset::train, budget));
  return parts;
}

}  // namespace enginebench
