#include "runtime/data/loading.h"

#include <map>

#include "core/error.h"
#include "core/random.h"
#include "runtime/data/encoding.h"
#include "runtime/data/image_loading.h"

namespace enginebench {
namespace {

// Each piece is freed as soon as it has been copied.
ExampleTable joined(std::vector<ExampleTable> pieces, const MemoryBudget& budget) {
  if (pieces.size() == 1) return std::move(pieces[0]);
  ExampleTable table{0, pieces[0].input_type, {}};
  for (const ExampleTable& piece : pieces) table.count += piece.count;
  for (size_t i = 0; i < pieces[0].columns.size(); ++i) {
    ExampleTable::Column& column = table.columns.emplace_back();
    column.example_bytes = pieces[0].columns[i].example_bytes;
    budget.require(table.count * column.example_bytes, "joining the data");
    column.bytes.reserve(table.count * column.example_bytes);
    for (ExampleTable& piece : pieces) {
      const std::vector<std::byte> bytes = std::move(piece.columns[i].bytes);
      column.bytes.insert(column.bytes.end(), bytes.begin(), bytes.end());
    }
  }
  return table;
}

std::map<Subset, Examples> load_arrays(const DataRequest& request, Wanted wanted,
                                       bool with_targets) {
  std::map<Subset, std::vector<ExampleTable>> tables;
  for (const std::filesystem::path& path : request.paths) {
    for (DataPart& part : read_data(path, wanted, request.budget)) {
      auto& pieces = tables[wanted == Wanted::both ? part.subset : Subset::train];
      pieces.push_back(encode(std::move(part), request.model, with_targets, request.budget));
      if (pieces.back().input_type == pieces.front().input_type) continue;
      throw bad_input("{} and the data before it mix uint8 with floats; save all as one type",
                      path.string());
    }
  }
  std::map<Subset, Examples> parts;
  for (auto& [subset, pieces] : tables)
    parts[subset] = Examples(joined(std::move(pieces), request.budget));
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
