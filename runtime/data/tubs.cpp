#include "runtime/data/tubs.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "runtime/files/bad_record.h"
#include "runtime/files/folders.h"
#include "runtime/files/json.h"
#include "runtime/files/lenient_json.h"
#include "runtime/files/record_file.h"
#include "runtime/files/text.h"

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

struct Contents {
  explicit Contents(const fs::path& folder) {
    for (std::string& name : visible_names(folder)) {
      if (const auto number = number_in(name, "catalog_", ".catalog")) {
        catalogs[*number] = std::move(name);
      } else if (const auto index = number_in(name, "record_", ".json")) {
        records[*index] = std::move(name);
      } else if (!has_image_name(name)) {
        others.insert(std::move(name));
      }
    }
  }
  bool is_version_2() const {
    return !catalogs.empty() || (others.contains("manifest.json") && others.contains("images"));
  }
  bool is_tub() const { return is_version_2() || !records.empty(); }
  // What is left of a tub that never got a record. Other data may have such files too.
  bool is_empty_tub() const {
    return !others.empty() && std::ranges::all_of(others, [](const std::string& name) {
      return name == "meta.json" || name == "manifest.json";
    });
  }

  std::map<int64_t, std::string> catalogs;
  std::map<int64_t, std::string> records;
  std::set<std::string> others;
};

void collect_tubs(const fs::path& folder, int levels, VisitedFolders& visited,
                  std::vector<fs::path>& tubs) {
  if (!visited.is_new(folder)) return;
  const Contents contents(folder);
  if (contents.is_tub() || contents.is_empty_tub()) tubs.push_back(folder);
  for (const std::string& name : contents.others) {
    if (levels == 0 || (name == "images" && contents.is_tub()) || !is_folder(folder / name))
      continue;
    collect_tubs(folder / name, levels - 1, visited, tubs);
  }
}

const SortedJson* first_of(const SortedJson& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = object.find(key); found != object.end()) return &*found;
  }
  return nullptr;
}

std::set<int64_t> integers_in(const SortedJson* list) {
  std::set<int64_t> integers;
  if (list == nullptr || !list->is_array()) return integers;
  for (const SortedJson& item : *list) {
    if (item.is_number_integer()) integers.insert(item.get<int64_t>());
  }
  return integers;
}

double label_of(const SortedJson& record, std::initializer_list<const char*> keys) {
  constexpr double kLargest = 1000;  // they are meant to be from -1 to 1
  const SortedJson* value = first_of(record, keys);
  if (value == nullptr) throw BadRecord(fmt::format("record without {}", *keys.begin()));
  if (!value->is_number()) throw BadRecord("label that is not a number");
  if (std::abs(value->get<double>()) > kLargest) throw BadRecord("label beyond 1000");
  return value->get<double>();
}

class TubReader {
 public:
  TubReader(const fs::path& tub, bool needs_labels, DataReport& report)
      : tub_(tub), contents_(tub), needs_labels_(needs_labels), report_(report) {}

  ImageList read() && {
    contents_.is_version_2() ? read_catalogs() : read_record_files();
    return std::move(list_);
  }

 private:
  std::string path_of(const std::string& name) const { return (tub_ / name).string(); }

  std::string text_or_nothing(const std::string& name) const {
    try {
      return without_padding(RecordFile(path_of(name), "file").read_all());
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
      std::array<double, 2> labels = {};
      if (needs_labels_) {
        labels = {label_of(record, {"user/angle", "user/steering", "steering", "angle"}),
                  label_of(record, {"user/throttle", "throttle"})};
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
    const SortedJson exclusions = parse_lenient_json(text_or_nothing("exclude.json"));
    if (contents_.others.contains("exclude.json") && !exclusions.is_array()) {
      report_.remark("a list of exclusions does not parse, so none is left out",
                     path_of("exclude.json"));
    }
    const std::set<int64_t> excluded = integers_in(&exclusions);
    for (const auto& [number, name] : contents_.records) {
      if (!excluded.contains(number))
        add(parse_lenient_json(text_or_nothing(name)), tub_, path_of(name));
    }
  }

  void read_catalogs() {
    std::vector<std::string> catalogs;
    std::optional<std::set<int64_t>> deleted;
    for_each_json_value(text_or_nothing("manifest.json"), [&](const SortedJson& value) {
      const SortedJson* paths = first_of(value, {"paths"});
      if (paths == nullptr || !paths->is_array()) return;
      deleted = integers_in(first_of(value, {"deleted_indexes"}));
      catalogs.clear();
      for (const SortedJson& path : *paths) {
        if (path.is_string())
          catalogs.push_back(fs::path(path.get<std::string>()).filename().string());
      }
    });
    if (!deleted) {
      report_.remark(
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
  }

  // A record's own index still says which one was deleted when lines before it have been lost.
  void read_catalog(const std::string& name, const std::set<int64_t>& deleted, int64_t& index) {
    std::string text;
    try {
      text = without_padding(RecordFile(path_of(name), "catalog").read_all());
      if (!Lines(text).next()) report_.remark("a catalog is empty", path_of(name));
    } catch (const BadRecord& fault) {
      report_.remark(fmt::format("{}, whose records are lost", fault.what()), path_of(name));
    }
    for (Lines lines(text); const auto line = lines.next();) {
      const SortedJson record = parse_lenient_json(*line);
      const SortedJson* own_index = first_of(record, {"_index"});
      index = own_index != nullptr && own_index->is_number_integer() ? own_index->get<int32_t>()
                                                                     : index + 1;
      if (deleted.contains(index) || first_of(record, {"__empty__"}) != nullptr) continue;
      add(record, tub_ / "images", fmt::format("{}, line {}", path_of(name), lines.number()));
    }
  }

  fs::path tub_;
  Contents contents_;
  bool needs_labels_;
  DataReport& report_;
  ImageList list_;
};

}  // namespace

std::vector<fs::path> find_tubs(const fs::path& folder) {
  std::vector<fs::path> tubs;
  VisitedFolders visited;
  collect_tubs(folder, 2, visited, tubs);
  return tubs;
}

ImageList list_tub(const fs::path& tub, bool needs_labels, DataReport& report) {
  return TubReader(tub, needs_labels, report).read();
}

}  // namespace enginebench
