#include "runtime/data/loading.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/random.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/inspection.h"
#include "runtime/data/reading.h"
#include "runtime/data/survey.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

using ChosenParts = std::vector<ChosenPart>;

// How data without a validation part is divided.
struct Split {
  int64_t kept(int64_t count) const {
    // The small term keeps 0.7 of 10 from rounding down to 6.
    const auto kept =
        static_cast<int64_t>((1 - validation_share) * static_cast<double>(count) + 1e-6);
    if (kept > 0) return kept;
    throw bad_input(
        "a validation share of {} leaves none of {} examples to train on; lower --validation_split",
        validation_share, count);
  }

  std::vector<int64_t> training_rows(int64_t count) const {
    std::vector<int64_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    if (key) shuffle_rows(rows, *key);
    rows.resize(kept(count));
    return rows;
  }

  double validation_share = 0;
  std::optional<uint64_t> key = {};
};

// Chooses among the parts of all paths, and reports those that it leaves.
class Loader {
 public:
  Loader(const DataRequest& request, bool with_targets, const Split& split = {})
      : request_(request), report_(*request.report), listing_{report_, with_targets, 0} {
    for (const std::filesystem::path& path : request.paths) add_source(path);
    if (!request.arrays.empty())
      sources_.push_back(Source::in_memory(request.arrays, request.model));
    if (request.fit_model) {
      const bool is_divided = held_out_subset(Subset::validation).has_value();
      const ModelSpec& spec =
          request.fit_model(survey(sources_, request, with_targets, [&](int64_t count) {
            return (is_divided ? Split{} : split).training_rows(count);
          }));
      request_.model = DataSpec::of(spec);
      request_.augmentations = spec.recipe.augmentations;
    }
    const DataSpec& model = request_.model;
    for (Source& source : sources_) {
      source.require_suits(model);
      for (auto& [subset, part] : source.found.parts) {
        if (model.heads[0].predicts_next) part.lacks_labels.clear();
      }
    }
    listing_.first_class = model.classes.first;
    report_.class_names = model.classes.names;
    if (with_targets && (report_.class_names.empty() || request.may_rename_classes)) name_classes();
  }

  // The first of the two that any path has in a usable state.
  std::optional<Subset> held_out_subset(Subset first) const {
    for (const Subset subset : {first, first == Subset::test ? Subset::validation : Subset::test}) {
      if (std::ranges::any_of(sources_, [&](const Source& each) { return offers(each, subset); }))
        return subset;
    }
    return std::nullopt;
  }

  // With `or_training`, a path with no other usable part gives its training part.
  ChosenParts choose(Subset subset, bool or_training = false) const {
    ChosenParts chosen;
    for (const Source& source : sources_) {
      if (offers(source, subset)) {
        chosen.push_back({&source, subset});
      } else if (or_training && offers(source, Subset::train) &&
                 !offers(source, Subset::validation) && !offers(source, Subset::test)) {
        chosen.push_back({&source, Subset::train});
      }
    }
    if (chosen.empty()) refuse(subset);
    return chosen;
  }

  Examples read(const ChosenParts& chosen) {
    const bool is_first = read_.empty();
    for (const ChosenPart& each : chosen) read_.insert(&each.part());
    Examples examples = read_parts(chosen, request_, listing_);
    // Until a shard's records have been read, their labels are unknown.
    const bool knows_labels =
        request_.checks_photos || std::ranges::none_of(chosen, [](const ChosenPart& each) {
          return each.source->kind == DataKind::shards;
        });
    if (is_first && listing_.needs_labels && knows_labels)
      inspect_classes(examples, request_.model, report_);
    return examples;
  }

  // A shell's data/* makes the test part one more path to train on.
  void warn_of_held_out_paths() const {
    for (const Source& source : sources_) {
      const auto subset = subset_named((source.path / "").parent_path().filename().string());
      if (sources_.size() == 1 || source.found.is_divided() || !subset || subset == Subset::train)
        continue;
      report_.warn(
          "a path that is named like a validation or test part is trained on; to keep it apart, "
          "name only the folder that holds the parts",
          source.path.string());
    }
  }

  void report_other_parts() const {
    for (const Source& source : sources_) {
      for (const auto& [subset, part] : source.found.parts) {
        if (read_.contains(&part)) continue;
        report_.leave_out(fmt::format("the {} part", title_of(subset)),
                          fmt::format("{} in {}", part.size, part.origin));
        if (!offers(source, subset)) report_.warn(escaped(part.lacks_labels));
      }
    }
  }

 private:
  void add_source(const std::filesystem::path& path) {
    try {
      sources_.emplace_back(path, request_.model, report_, request_.takes_any_kind);
    } catch (const Error&) {
      // A shell's photos/* names other files too. They count as photos that cannot be read.
      if (listing_.needs_labels || !std::filesystem::is_regular_file(path) ||
          std::ranges::none_of(request_.paths,
                               [](const auto& other) { return has_image_name(other.string()); }))
        throw;
      sources_.push_back(Source::photo(path));
    }
    const auto holds = [](const Source& source) -> std::string_view {
      return source.holds_image_files()       ? "image files"
             : source.kind == DataKind::table ? "a table"
                                              : "arrays";
    };
    if (holds(sources_.back()) != holds(sources_.front()))
      throw bad_input("{} holds {}, unlike {}; check the path, or leave it out", path.string(),
                      holds(sources_.back()), sources_.front().path.string());
  }

  // A training part without labels is chosen all the same, so that reading it says what it lacks.
  bool offers(const Source& source, Subset subset) const {
    const auto part = source.found.parts.find(subset);
    return part != source.found.parts.end() &&
           (subset == Subset::train || !listing_.needs_labels || part->second.lacks_labels.empty());
  }

  [[noreturn]] void refuse(Subset subset) const {
    const Source& source = sources_[0];
    for (const auto& [other, part] : source.found.parts) {
      if (!offers(source, other) && (subset != Subset::train || source.found.parts.size() == 1))
        throw bad_input("{}", part.lacks_labels);
    }
    if (subset != Subset::train)
      throw bad_input("{} has no {} part; leave out --subset", source.path.string(),
                      title_of(subset));
    const auto& [other, part] = *source.found.parts.begin();
    throw bad_input(
        "{} has no training part, and by its name {} is the {} part; add {}, or name that part "
        "itself",
        source.path.string(), part.origin, title_of(other),
        source.kind == DataKind::arrays ? "train-images-idx3-ubyte, or an x_train array"
                                        : "a train folder, or train-* shards");
  }

  void name_classes() {
    const DataSpec& model = request_.model;
    std::set<std::string> names;
    for (const Source& source : sources_) {
      const Part& first = source.found.parts.begin()->second;
      names.insert(first.class_names.begin(), first.class_names.end());
    }
    // Labels that are numbers keep the model's names only if those cover all of its outputs.
    const auto is_known = [&](const std::string& name) {
      return find_class(name, model.classes.names).has_value();
    };
    if (names.empty() ? std::ssize(model.classes.names) == model.heads[0].classes()
                      : std::ranges::all_of(names, is_known))
      return;
    report_.class_names.clear();
    const int64_t room = model.heads[0].classes() - model.classes.first;
    if (model.heads[0].has_classes() && std::ssize(names) > room) {
      throw bad_input("the data has {} classes, and {} has room for {}; leave some out",
                      names.size(), model.name, room);
    }
    if (request_.needs_every_class && !names.empty() && std::ssize(names) < room)
      throw bad_input(
          "{} has {} classes without names, so the data's {} cannot be matched with them; teach it "
          "yours with train first, or ask it with predict",
          model.name, room, names.size());
    for (const std::string& name : names) report_.class_names.push_back(escaped(name));
  }

  DataRequest request_;
  DataReport& report_;
  Listing listing_;
  std::vector<Source> sources_;
  std::set<const Part*> read_;
};

ChosenParts choose_wanted(const Loader& loader, Wanted wanted, DataReport& report) {
  if (wanted == Wanted::train) return loader.choose(Subset::train);
  const bool takes_any = wanted == Wanted::validation_or_any || wanted == Wanted::test_or_any;
  const Subset first =
      wanted == Wanted::test || wanted == Wanted::test_or_any ? Subset::test : Subset::validation;
  const Subset subset = loader.held_out_subset(first).value_or(takes_any ? Subset::train : first);
  if (subset != first && !takes_any) {
    report.warn(fmt::format("there is no usable {} part, so the {} part stands in for it",
                            title_of(first), title_of(subset)));
  }
  return loader.choose(subset, takes_any);
}

}  // namespace

Examples load_examples(const DataRequest& request, Wanted wanted, bool with_targets) {
  Loader loader(request, with_targets);
  Examples examples = loader.read(choose_wanted(loader, wanted, *request.report));
  loader.report_other_parts();
  return examples;
}

TrainingData load_training_data(const DataRequest& request, double validation_share,
                                std::optional<uint64_t> seed) {
  const Split split{validation_share,
                    seed ? std::optional(root_key(*seed, RandomUse::split)) : std::nullopt};
  Loader loader(request, true, split);
  Examples all = loader.read(loader.choose(Subset::train));
  const std::optional<Subset> held_out = loader.held_out_subset(Subset::validation);
  const Examples validation = held_out ? loader.read(loader.choose(*held_out)) : Examples();
  loader.warn_of_held_out_paths();
  loader.report_other_parts();
  if (held_out) return {all, validation, held_out};

  const int64_t kept = split.kept(all.count());
  if (split.key) all = all.shuffled(*split.key);
  return {all.slice(0, kept), all.slice(kept, all.count() - kept)};
}

}  // namespace enginebench
