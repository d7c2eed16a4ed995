#include "runtime/data/tub_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "runtime/files/bad_record.h"
#include "runtime/files/json.h"
#include "runtime/files/lenient_json.h"
#include "runtime/files/record_file.h"
#include "runtime/files/text.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

// The N of PREFIXNSUFFIX.
std::optional<int64_t> number_in(std::string_view name, std::string_view prefix,
                                 std::string_view suffix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
  return error == std::errc{} && std::string_view(end, name.end()) == suffix ? std::optional(number)
                                                                             : std::nullopt;
}

const SortedJson* first_of(const SortedJson& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = object.find(key); found != object.end()) return &*found;
  }
  return nullptr;
}

// Scripts that edit tubs write a number as 2, 2.0 or "2".
std::optional<double> number_in(const SortedJson& value) {
  const SortedJson number =
      value.is_string() ? parse_lenient_json(value.get_ref<const std::string&>()) : value;
  return number.is_number() ? std::optional(number.get<double>()) : std::nullopt;
}

std::optional<int64_t> index_in(const SortedJson* value) {
  const std::optional<double> number = value == nullptr ? std::nullopt : number_in(*value);
  if (!number) return std::nullopt;
  const double index = *number;
  if (std::abs(index) > 0x1p53 || index != std::floor(index)) return std::nullopt;
  return static_cast<int64_t>(index);
}

double label_of(const SortedJson& record, std::initializer_list<const char*> keys) {
  constexpr double kLargest = 1000;  // they are meant to be from -1 to 1
  const SortedJson* value = first_of(record, keys);
  if (value == nullptr) throw BadRecord(fmt::format("record without {}", *keys.begin()));
  const std::optional<double> label = number_in(*value);
  if (!label) throw BadRecord("label that is not a number");
  if (std::abs(*label) > kLargest) throw BadRecord("label beyond 1000");
  return *label;
}

class TubReader {
 public:
  TubReader(const Folder& tub, bool needs_labels, DataReport& report)
      : tub_(tub), contents_(tub), needs_labels_(needs_labels), report_(report) {}

  ImageList read() && {
    contents_.is_version_2() ? read_catalogs() : read_record_files();
    report_other_images();
    return std::move(list_);
  }

 private:
  std::string path_of(const std::string& name) const { return (tub_.path / name).string(); }

  std::set<int64_t> indexes_in(const SortedJson* list, const char* file) {
    std::set<int64_t> indexes;
    if (list == nullptr || list->is_null()) return indexes;
    bool is_sound = list->is_array();
    for (const SortedJson& item : is_sound ? *list : SortedJson::array()) {
      const std::optional<int64_t> index = index_in(&item);
      is_sound &= index.has_value();
      if (index) indexes.insert(*index);
    }
    if (!is_sound) {
      report_.warn("a list of records to leave out does not parse, so some of them may be used",
                   path_of(file));
    }
    return indexes;
  }

  void report_other_images() {
    const Folder* images = contents_.is_version_2() ? tub_.child("images") : &tub_;
    if (images == nullptr) return;
    std::vector<std::string_view> named(list_.files.begin(), list_.files.end());
    for (std::string_view& path : named) path.remove_prefix(path.rfind('/') + 1);
    std::ranges::sort(named);
    for (const std::string& name : images->files) {
      if (has_image_name(name) && !std::ranges::binary_search(named, std::string_view(name)))
        report_.leave_out("image of a record that is deleted, skipped or lost",
                          (images->path / name).string());
    }
  }

  std::string text_or_nothing(const std::string& name) const {
    try {
      return decoded_text(RecordFile(path_of(name), "file").read_all());
    } catch (const BadRecord&) {
      return "";
    }
  }

  void add(const SortedJson& record, const fs::path& images, const std::string& where) {
    try {
      if (!record.is_object()) throw BadRecord("record that does not parse");
      const SortedJson* image = first_of(record, {"cam/image_array", "image_array", "image"});
      if (image == nullptr || !image->is_string())
        throw BadRecord("record without cam/image_array");
      std::array<double, 2> labels = {NAN, NAN};
      try {
        labels = {label_of(record, {"user/angle", "user/steering", "steering", "angle"}),
                  label_of(record, {"user/throttle", "throttle"})};
      } catch (const BadRecord&) {
        if (needs_labels_) throw;
      }
      // Some old tubs hold the path that the image had on the car.
      const auto& name = image->get_ref<const std::string&>();
      list_.add_file(images / name.substr(name.find_last_of("/\\") + 1), labels);
      if (const SortedJson* mode = first_of(record, {"user/mode"});
          needs_labels_ && mode != nullptr && (*mode == "local" || *mode == "local_angle")) {
        report_.remark(
            "a record from autopilot mode is used with the driver's inputs, as in Donkey Car",
            where);
      }
    } catch (const BadRecord& fault) {
      report_.skip(fault.what(), where);
    }
  }

  void read_record_files() {
    std::set<int64_t> excluded;
    if (std::ranges::binary_search(tub_.files, "exclude.json")) {
      const SortedJson exclusions = parse_lenient_json(text_or_nothing("exclude.json"));
      excluded = indexes_in(&exclusions, "exclude.json");
    }
    for (const auto& [number, name] : contents_.records) {
      if (excluded.contains(number)) {
        report_.leave_out("deleted record", path_of(name));
      } else {
        add(parse_lenient_json(text_or_nothing(name)), tub_.path, path_of(name));
      }
    }
  }

  void read_catalogs() {
    std::vector<std::string> catalogs;
    std::optional<std::set<int64_t>> deleted;
    for_each_json_value(text_or_nothing("manifest.json"), [&](const SortedJson& value) {
      const SortedJson* paths = first_of(value, {"paths"});
      if (paths == nullptr || !paths->is_array()) return;
      deleted = indexes_in(first_of(value, {"deleted_indexes"}), "manifest.json");
      catalogs.clear();
      for (const SortedJson& path : *paths) {
        if (path.is_string())
          catalogs.push_back(fs::path(path.get<std::string>()).filename().string());
      }
    });
    if (!deleted) {
      report_.warn(
          "a manifest is missing or damaged, so every catalog is read, deleted records too",
          path_of("manifest.json"));
      for (const auto& [number, name] : contents_.catalogs) catalogs.push_back(name);
      deleted.emplace();
    }
    int64_t index = -1;
    std::set<std::string> seen;
    for (const std::string& catalog : catalogs) {
      if (seen.insert(catalog).second) read_catalog(catalog, *deleted, index);
    }
    for (const auto& [number, name] : contents_.catalogs) {
      if (!seen.contains(name))
        report_.warn("a catalog that the manifest does not list is left out", path_of(name));
    }
    for (const auto& [number, name] : contents_.records)
      report_.leave_out("record of the old format in a tub of the new one", path_of(name));
  }

  // A record's own index still says which one was deleted when lines before it have been lost.
  void read_catalog(const std::string& name, const std::set<int64_t>& deleted, int64_t& index) {
    std::string text;
    try {
      text = decoded_text(RecordFile(path_of(name), "catalog").read_all());
      if (!Lines(text).next()) report_.remark("a catalog is empty", path_of(name));
    } catch (const BadRecord& fault) {
      report_.remark(fmt::format("{}, whose records are lost", fault.what()), path_of(name));
    }
    for (Lines lines(text); const auto line = lines.next();) {
      const SortedJson record = parse_lenient_json(*line);
      index = index_in(first_of(record, {"_index"})).value_or(index + 1);
      const std::string where = fmt::format("{}, line {}", path_of(name), lines.number());
      if (deleted.contains(index)) {
        report_.leave_out("deleted record", where);
      } else if (first_of(record, {"__empty__"}) == nullptr) {
        add(record, tub_.path / "images", where);
      }
    }
  }

  const Folder& tub_;
  TubFiles contents_;
  bool needs_labels_;
  DataReport& report_;
  ImageList list_;
};

}  // namespace

TubFiles::TubFiles(const Folder& folder)
    : has_manifest_and_images(std::ranges::binary_search(folder.files, "manifest.json") &&
                              folder.child("images") != nullptr) {
  for (const std::string& name : folder.files) {
    if (const auto number = number_in(name, "catalog_", ".catalog")) catalogs[*number] = name;
    if (const auto number = number_in(name, "record_", ".json")) records[*number] = name;
  }
}

ImageList list_tub(const Folder& tub, bool needs_labels, DataReport& report) {
  return TubReader(tub, needs_labels, report).read();
}

}  // namespace enginebench
