#include "core/names.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/npy.h"
#include "tools/cli/commands.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/result_document.h"
#include "tools/cli/run_summary.h"

namespace enginebench::cli {
namespace {

// A checkpoint, ready for one pass over the data.
struct Scoring {
  Scoring(const Options& options, Console& console, Mode mode)
      : run(with_checkpoint(options), Run::Purpose::inference, console.notifier()),
        progress([&console, this](int64_t done) {
          console.progress(static_cast<double>(done) / static_cast<double>(examples.count()));
        }),
        document(options) {
    warn_of_host(run, false, console);
    examples = run.load_examples(data_options(options, console), options.subset, mode);
    console.end_progress();
    skipped_at_first = run.report().skipped();
    run.prepare_inference(mode, examples.size());
  }

  void require_unchanged_data() const {
    run.tell_of_data();
    if (run.report().skipped() > skipped_at_first)
      throw bad_input("the data changed during the run; run it again");
  }

  void finish(const RunOptions& options, Console& console) {
    document.add_data(run.report());
    document["subset"] =
        part_name(std::ranges::max(run.report().parts, {}, &DataReport::PartRead::subset));
    document.add_run(run.backend(), run.session(), show_profile(run.session(), options, console));
    document["examples"] = examples.count();
    document.write(console);
  }

  Run run;
  Examples examples;
  int64_t skipped_at_first = 0;
  Progress progress;
  ResultDocument document;
};

// Each from the folder that was named for it, so that the result holds no path of the host.
std::vector<std::string> names_of_rows(const ImageList& list,
                                       const std::vector<std::filesystem::path>& data,
                                       size_t most = SIZE_MAX) {
  std::vector<std::string> names;
  for (const ImageList::Entry& entry : list.entries) {
    if (names.size() == most) break;
    const std::filesystem::path name = list.name_of(entry);
    const auto top = std::ranges::find_if(data, [&](const std::filesystem::path& path) {
      return name.native().starts_with((path / "").native());
    });
    names.push_back(escaped(top == data.end() ? name.filename().native()
                                              : name.native().substr((*top / "").native().size())));
  }
  return names;
}

// The rows alone do not say which class a column is.
void tell_of_classes(const Scoring& scoring, const Options& options, std::span<const float> rows,
                     Console& console) {
  constexpr int64_t kMostNamed = 20;
  const auto& [classes, first] = scoring.run.spec().recipe.classes;
  if (classes.empty()) return;
  const ImageSet* images = scoring.examples.images();
  const std::vector<std::string> files =
      images != nullptr ? names_of_rows(images->list(), options.data, kMostNamed)
                        : std::vector<std::string>();
  const int64_t width = scoring.run.spec().model.total_output_width();
  for (int64_t n = 0; n < std::min(scoring.examples.count(), kMostNamed); ++n) {
    const std::span row = rows.subspan(n * width + first, classes.size());
    const auto best = std::ranges::max_element(row);
    console.note(fmt::format("{} is {} ({:.3f})",
                             files.empty() ? fmt::format("example {}", n) : files[n],
                             classes[best - row.begin()], *best));
  }
  console.note(fmt::format("in each row, {}the classes are columns {} to {}{}",
                           first > 0 ? "column 0 is unused and " : "", first,
                           first + std::ssize(classes) - 1,
                           scoring.examples.count() > kMostNamed
                               ? "; --json lists the classes, and any files, in their order"
                               : ""));
}

}  // namespace

ExitCode eval_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::evaluate);
  console.field("Model", scoring.run.spec().model.name);
  show_data(scoring.run.report(), console);
  const Score score = scoring.run.evaluate(scoring.examples, scoring.progress);
  scoring.require_unchanged_data();
  console.field("Examples", std::to_string(scoring.examples.count()));
  console.field("Loss", fmt::format("{:.4f}", score.loss));
  scoring.document["loss"] = score.loss;
  if (score.accuracy) {
    console.field("Accuracy", fmt::format("{:.4f}", *score.accuracy));
    scoring.document["accuracy"] = *score.accuracy;
  }
  scoring.finish(options.run, console);
  return ExitCode::done;
}

ExitCode predict_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::predict);
  const int64_t count = scoring.examples.count();
  const int64_t width = scoring.run.spec().model.total_output_width();
  // Stdout is for the rows.
  for (const auto& [name, value] : data_fields(scoring.run.report()))
    console.note(fmt::format("{}: {}", lower_case(name), value));
  constexpr int64_t kJsonBytesOfAValue = 20;
  if (options.output) {
    check_room(*options.output, count * width * int64_t{sizeof(float)});
  } else if (options.json.value_or("-") != "-") {
    check_room(*options.json, count * width * kJsonBytesOfAValue);
  }
  const std::vector<float> rows = scoring.run.predict(scoring.examples, scoring.progress);

  scoring.require_unchanged_data();

  if (options.output) {
    AtomicFile file(*options.output);
    file.write(npy_header("<f4", {count, width}));
    file.write(std::as_bytes(std::span(rows)));
    file.commit();
    console.line("Wrote {} rows of {} values to {}", count, width, options.output->string());
  }
  for (int64_t n = 0; n < count && !options.output; ++n) {
    const std::span row = std::span(rows).subspan(n * width, width);
    if (options.json) {
      scoring.document["predictions"].push_back(std::vector(row.begin(), row.end()));
      continue;
    }
    std::string text;
    for (const float value : row) text += fmt::format("{}{}", text.empty() ? "" : "\t", value);
    console.line("{}", text);
  }
  tell_of_classes(scoring, options, rows, console);
  if (const auto& names = scoring.run.spec().recipe.classes.names; !names.empty()) {
    scoring.document["classes"] = names;
    scoring.document["first_class"] = scoring.run.spec().recipe.classes.first;
  }
  if (const ImageSet* images = scoring.examples.images(); images != nullptr && options.json)
    scoring.document["files"] = names_of_rows(images->list(), options.data);
  scoring.document["outputs"] = width;
  scoring.finish(options.run, console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
