#include "runtime/data/source.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/data/array_files.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/encoding.h"
#include "runtime/data/shards.h"
#include "runtime/data/tables/table_files.h"
#include "runtime/data/tubs.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

void require_takes_photos(const fs::path& path, const DataSpec& model) {
  if (model.takes_tubs()) {
    throw bad_input(
        "{} holds images but no tub's records (manifest.json with catalogs, or record_N.json); "
        "name the tub's own folder, or check --model",
        path.string());
  }
  if (model.is_imported && !model.takes_photos())
    throw bad_input(
        "{} holds photos, which are for a model whose one input is a grey or colour image of "
        "floats; give {} arrays in a .npy or .npz file",
        path.string(), model.name);
  if (!model.takes_photos())
    throw bad_input(
        "{} holds photos, which {} does not take; save them as a uint8 array of {} for each "
        "example in a .npy or .npz file, or use a model of images, such as lenet or resnet18",
        path.string(), model.name, to_string(model.input_shape));
}

Error takes_no_tubs(const fs::path& path, const DataSpec& model) {
  return bad_input(
      "{} holds a Donkey Car's recordings, which {} cannot learn; use --model=donkey_linear or "
      "donkey_categorical",
      path.string(), model.name);
}

bool is_table_of(const Folder& top, const std::string& name) {
  const bool has_other_data =
      top.images > 0 ||
      std::ranges::any_of(top.files, [](const std::string& file) { return has_array_name(file); });
  return has_csv_name(name) && !has_other_data &&
         (subset_named(name) || std::ranges::count_if(top.files, has_csv_name) == 1);
}

}  // namespace

Source::Source(const fs::path& path, const DataSpec& model, DataReport& report, bool any_kind)
    : path(path) {
  if (is_folder(path)) {
    tree_ = std::make_unique<Folder>(read_folder_tree(path, report));
    search_folder(model, any_kind);
    std::vector<FileId> used;
    for (const auto& [subset, part] : found.parts)
      used.insert(used.end(), part.files.begin(), part.files.end());
    report_unused_files(*tree_, std::move(used), report);
  } else if (has_image_name(path.filename().string()) && fs::exists(path)) {
    kind = DataKind::photos;
    found = find_photo_in_file(path);
  } else if (has_csv_name(path.filename().string()) || model.preprocessing.table) {
    kind = DataKind::table;
    found = find_table_in_file(path);
  } else if (found = find_shard_in_file(path); !found.parts.empty()) {
    kind = DataKind::shards;
  } else {
    found = find_arrays_in_file(path, model);
  }
  report.merge(found.report);
}

Source Source::photo(const fs::path& path) {
  Source source;
  source.path = path;
  source.kind = DataKind::photos;
  source.found = find_photo_in_file(path);
  return source;
}

Source Source::in_memory(const std::map<Subset, GivenArrays>& arrays, const DataSpec& model) {
  Source source;
  source.path = "x";
  for (const auto& [subset, given] : arrays)
    source.found.parts[subset] = part_of_given(given, model);
  return source;
}

void Source::require_suits(const DataSpec& model) const {
  if (model.preprocessing.table && kind != DataKind::table)
    throw bad_input("{} holds no table, and {} was trained on one; give a CSV file", path.string(),
                    model.name);
  if (kind == DataKind::table && !model.preprocessing.table)
    throw bad_input("{} is a table, which {} does not take; train a model on it without --model",
                    path.string(), model.name);
  if (kind == DataKind::tubs && !model.takes_tubs()) throw takes_no_tubs(path, model);
  if (kind == DataKind::photos || kind == DataKind::shards) require_takes_photos(path, model);
}

void Source::search_folder(const DataSpec& model, bool any_kind) {
  const Folder& top = *tree_;
  const auto take = [&](DataKind its_kind, const Findings& findings) {
    kind = its_kind;
    found = findings;
  };
  if (model.preprocessing.table) {
    if (const Findings tables = find_tables(top); !tables.parts.empty())
      return take(DataKind::table, tables);
  }
  ArrayFindings arrays;
  std::optional<Error> bad_arrays;
  try {
    arrays = find_arrays(top, model);
  } catch (const Error& error) {
    bad_arrays = error;
  }
  const bool has_arrays = !arrays.parts.empty();
  const bool arrays_fit =
      has_arrays && (arrays.shape.empty() || takes_examples(model, arrays.shape));
  if (arrays_fit && (arrays.depth == 0 || !model.takes_images()))
    return take(DataKind::arrays, arrays);

  const TubFindings tubs = find_tubs(top);
  if (model.takes_tubs() && !tubs.parts.empty()) return take(DataKind::tubs, tubs);
  if (tubs.records > 0 && 2 * tubs.records >= top.images && !arrays_fit) {
    if (any_kind || model.is_imported) return take(DataKind::tubs, tubs);
    throw takes_no_tubs(path, model);
  }

  const ShardFindings shards = find_shards(top);
  if (shards.hold_photos && shards.depth == 0) return take(DataKind::shards, shards);
  const Findings photos = find_photos(top, model.classes.names);
  const bool has_classes = std::ranges::any_of(
      photos.parts, [](const auto& part) { return part.second.class_names.size() > 1; });
  const bool takes_photos = model.takes_photos() || any_kind;
  if (has_classes && takes_photos) return take(DataKind::photos, photos);
  if (arrays_fit) return take(DataKind::arrays, arrays);
  if (shards.hold_photos) return take(DataKind::shards, shards);
  if (model.takes_photos() && !photos.parts.empty()) return take(DataKind::photos, photos);

  // Nothing suits the model, and reading what there is will say why.
  if (bad_arrays) throw Error(*bad_arrays);
  if (has_arrays) return take(DataKind::arrays, arrays);
  if (!shards.parts.empty()) return take(DataKind::shards, shards);
  if (!photos.parts.empty()) return take(DataKind::photos, photos);
  if (const Findings tables = find_tables(top); !tables.parts.empty())
    return take(DataKind::table, tables);
  DataReport rest;
  report_unused_files(top, {}, rest);
  throw bad_input(
      "{} holds no data; expected a tub or a folder of tubs, a folder of images for each class, "
      "TFRecord shards, IDX files such as train-images-idx3-ubyte.gz, an NPZ file, or a CSV file{}",
      path.string(), rest.take_news_as_lines());
}

bool is_read_as_data(const fs::path& file, const fs::path& data, const DataSpec& model) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return false;
  const auto is_it = [&](const fs::path& other) { return fs::equivalent(file, other, absent); };
  if (!is_folder(data)) {
    return is_it(data) || (may_label(file.filename().string(), data.filename().string(), model) &&
                           is_it(data.parent_path() / file.filename()));
  }
  DataReport unheard;
  bool is_read = false;
  read_folder_tree(data, unheard).for_each_file([&](const Folder& folder, const std::string& name) {
    if (is_read || !is_it(folder.path / name)) return;
    is_read = has_image_name(name) || has_array_name(name, model) || is_tub_file(name) ||
              (folder.depth == 0 && is_table_of(folder, name)) ||
              !find_shard_in_file(folder.path / name).parts.empty();
  });
  return is_read;
}

}  // namespace enginebench
