#include "runtime/data/loading.h"

#include <map>

#include "core/error.h"
#include "core/random.h"
#include "runtime/data/encoding.h"
#include "runtime/data/image_loading.h"

namespace enginebench {
namespace {

void append(ExampleTable& table, ExampleTable more, const std::string& origin,
            const MemoryBudget& budget) {
  if (table.count == 0) {
    table = std::move(more);
    return;
  }
  if (table.input_type != more.input_type) {
    throw bad_input("{} and the data before it mix uint8 with floats; save all as one type",
                    origin);
  }
  table.count += more.count;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    std::vector<std::byte>& bytes = table.columns[i].bytes;
    const int64_t total = table.count * table.columns[i].example_bytes;
    budget.require(total, origin);
    bytes.reserve(total);
    bytes.insert(bytes.end(), more.columns[i].bytes.begin(), more.columns[i].bytes.end());
  }
}

std::map<Subset, Examples> load_arrays(const DataRequest& request, Wanted wanted,
                                       bool with_targets) {
  std::map<Subset, ExampleTable> tables;
  for (const std::filesystem::path& path : request.paths) {
    for (DataPart& part : read_data(path, wanted, request.budget)) {
      ExampleTable& table = tables[wanted == Wanted::both ? part.subset : Subset::train];
      append(table, encode(std::move(part), request.model, with_targets, request.budget),
             path.string(), request.budget);
    }
  }
  std::map<Subset, Examples> parts;
  for (auto& [subset, table] : tables) parts[subset] = Examples(std::move(table));
  return parts;
}

// With Wanted::both the parts stay apart. Otherwise all examples land under Subset::train.
std::map<Subset, Examples> load_parts(const DataRequest& request, Wanted wanted,
                                      bool with_targets) {
  auto images = load_image_files(request, wanted, with_targets);
  std::map<Subset, Examples> parts =
      images ? std::move(*images) : load_arrays(request, wanted, with_targets);
  if (parts.contains(Subset::train)) return parts;
  const std::string path = request.paths.front().string();
  if (wanted == Wanted::test) throw bad_input("{} has no test part; leave out --subset", path);
  throw bad_input("{} has no training part; add {}", path,
                  images ? "a train folder, or train-* shards"
                         : "train-images-idx3-ubyte, or an x_train array");
}

}  // namespace

Examples load_examples(const DataRequest& request, Wanted wanted, bool with_targets) {
  return std::move(load_parts(request, wanted, with_targets)[Subset::train]);
}

TrainingData load_training_data(const DataRequest& request, double validation_share,
                                std::optional<uint64_t> seed) {
  auto parts = load_parts(request, Wanted::both, true);
  Examples& all = parts[Subset::train];
  if (parts.contains(Subset::test)) return {all, parts[Subset::test], true};

  // The small term keeps 0.7 of 10 from rounding down to 6.
  const auto kept =
      static_cast<int64_t>((1 - validation_share) * static_cast<double>(all.count()) + 1e-6);
  if (kept == 0) {
    throw bad_input(
        "a validation share of {} leaves none of {} examples to train on; lower "
        "--validation_split",
        validation_share, all.count());
  }
  if (seed) all = all.shuffled(root_key(*seed, RandomUse::split));
  return {all.slice(0, kept), all.slice(kept, all.count() - kept), false};
}

}  // namespace enginebench
