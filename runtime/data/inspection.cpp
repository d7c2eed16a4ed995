#include "runtime/data/inspection.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/names.h"

namespace enginebench {

void inspect_classes(const Examples& examples, const DataSpec& model, DataReport& report) {
  if (!model.classifies() || model.takes_tubs() || model.heads[0].positions > 0) return;
  const ClassNames classes{report.class_names, model.classes.first};
  const auto labels = examples.labels(0, examples.count());
  std::map<int32_t, int64_t> counts;
  for (const int32_t label : labels[0]) ++counts[label];

  std::set<std::string> lowered;
  for (const auto& [label, count] : counts) {
    const std::string name = classes.name_of(label);
    report.classes.push_back({name, count});
    if (!model.preprocessing.table && subset_named(name)) {
      report.warn(
          "a class is named like a part of the data; if it is one, give it a folder for each class",
          name);
    }
    if (!lowered.insert(lower_case(name)).second)
      report.warn("two classes differ only in letter case", name);
  }
  if (counts.size() == 1) {
    report.warn(
        fmt::format("all examples are of one class, {}; check the {}", report.classes[0].name,
                    classes.names.empty() ? "labels" : "path, and that each class has its folder"));
  }
}

void inspect_scale(const Array& x, const DataSpec& model, DataReport& report) {
  constexpr int64_t kMostSampled = 100000;
  if ((!model.classifies() && !model.takes_images()) || x.type.kind == ScalarType::Kind::boolean)
    return;
  double largest = 0;
  for (int64_t i = 0; i < std::min(x.size(), kMostSampled); ++i) {
    const double value = x[i];
    if (value < 0 || value > 255 || value != std::floor(value)) return;
    largest = std::max(largest, value);
  }
  if (x.type.is_byte() && largest == 1) {
    report.warn("bytes of 0 and 1 are divided by 255; save them as bool or as floats", x.origin);
  } else if (x.type.kind == ScalarType::Kind::floating && largest > 127) {
    report.warn(fmt::format("floats are taken as they are, and these look like pixels of 0 to 255; "
                            "{}divide them by 255, "
                            "or save them as uint8",
                            model.is_imported ? "unless the model expects that, " : ""),
                x.origin);
  }
}

}  // namespace enginebench
