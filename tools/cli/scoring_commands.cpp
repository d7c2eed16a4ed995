#include "core/names.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/npy.h"
#include "tools/cli/commands.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

// A checkpoint, ready for one pass over the data.
struct Scoring {
  Scoring(const Options& options, Console& console, Mode mode)
      : run(options, console),
        examples(
            run.adopt(load_examples(run.data_request(), options.subset, mode == Mode::evaluate))),
        skipped_at_first(run.report().skipped()),
        session(run.open_session(
            run.plan([&](int64_t batch) { return steps_of_pass(mode, examples, batch); }))),
        progress([&console, count = static_cast<double>(examples.count())](int64_t done) {
          console.progress(static_cast<double>(done) / count);
        }),
        document(options) {}

  void require_unchanged_data() const {
    run.tell_of_data();
    if (run.report().skipped() > skipped_at_first)
      throw bad_input("the data changed during the run; run it again");
  }

  void finish(Console& console) {
    document.add_data(run.report());
    document["subset"] =
        part_name(std::ranges::max(run.report().parts, {}, &DataReport::PartRead::subset));
    document.add_run(run.backend(), session, run.show_profile(session));
    document["examples"] = examples.count();
    document.write(console);
  }

  Invocation run;
  Examples examples;
  int64_t skipped_at_first;
  Session session;
  Progress progress;
  ResultDocument document;
};

// Each from the folder that was named for it, so that the result holds no path of the host.
std::vector<std::string> names_of_rows(const ImageList& list,
                                       const std::vector<std::filesystem::path>& data) {
  std::vector<std::string> names;
  names.reserve(list.entries.size());
  for (const ImageList::Entry& entry : list.entries) {
    const std::filesystem::path name = list.name_of(entry);
    const auto top = std::ranges::find_if(data, [&](const std::filesystem::path& path) {
      return name.native().starts_with((path / "").native());
    });
    names.push_back(escaped(top == data.end() ? name.filename().native()
                                              : name.native().substr((*top / "").native().size())));
  }
  return names;
}

// The rows alone mislead, since the first class has the second column.
void tell_of_classes(const Scoring& scoring, const Options& options, std::span<const float> rows,
                     Console& console) {
  constexpr int64_t kMostNamed = 20;
  const std::vector<std::string>& classes = scoring.run.model().class_names;
  const ImageSet* images = scoring.examples.images();
  if (classes.empty() || images == nullptr) return;
  const std::vector<std::string> files = names_of_rows(images->list(), options.data);
  const int64_t width = scoring.run.model().output_width();
  const int64_t named = std::min(std::ssize(classes), width - 1);
  for (int64_t n = 0; n < std::min(std::ssize(files), kMostNamed); ++n) {
    const std::span row = rows.subspan(n * width + 1, named);
    const auto best = std::ranges::max_element(row);
    console.note(fmt::format("{} is {} ({:.3f})", files[n], classes[best - row.begin()], *best));
  }
  console.note(fmt::format("in each row, column 0 is unused and the classes are columns 1 to {}{}",
                           named,
                           std::ssize(files) > kMostNamed ? "; --json names every row" : ""));
}

}  // namespace

ExitCode eval_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::evaluate);
  console.field("Model", scoring.run.model().name);
  show_data(scoring.run.report(), console);
  const Score score = evaluate(scoring.session, scoring.examples, scoring.progress);
  scoring.require_unchanged_data();
  console.field("Examples", std::to_string(scoring.examples.count()));
  console.field("Loss", fmt::format("{:.4f}", score.loss));
  scoring.document["loss"] = score.loss;
  if (score.accuracy) {
    console.field("Accuracy", fmt::format("{:.4f}", *score.accuracy));
    scoring.document["accuracy"] = *score.accuracy;
  }
  scoring.finish(console);
  return ExitCode::done;
}

ExitCode predict_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::predict);
  const int64_t count = scoring.examples.count();
  const int64_t width = scoring.run.model().output_width();
  // Stdout is for the rows.
  for (const auto& [name, value] : data_fields(scoring.run.report()))
    console.note(fmt::format("{}: {}", lower_case(name), value));
  constexpr int64_t kJsonBytesOfAValue = 20;
  if (options.output) {
    check_room(*options.output, count * width * int64_t{sizeof(float)});
  } else if (options.json.value_or("-") != "-") {
    check_room(*options.json, count * width * kJsonBytesOfAValue);
  }
  const std::vector<float> rows = predict(scoring.session, scoring.examples, scoring.progress);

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
  if (const auto& names = scoring.run.model().class_names; !names.empty())
    scoring.document["classes"] = names;
  if (const ImageSet* images = scoring.examples.images(); images != nullptr && options.json)
    scoring.document["files"] = names_of_rows(images->list(), options.data);
  scoring.document["outputs"] = width;
  scoring.finish(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
