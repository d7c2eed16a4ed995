#include <fmt/ranges.h>

#include "core/names.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/escaping.h"
#include "tools/cli/answers.h"
#include "tools/cli/commands.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/pilot_records.h"
#include "tools/cli/prediction_file.h"
#include "tools/cli/scoring.h"

namespace enginebench::cli {
namespace {

// Each from the folder that was named for it, so that the result holds no path of the host.
std::string name_of_row(const ImageList& list, size_t row,
                        const std::vector<std::filesystem::path>& data) {
  const std::filesystem::path name = list.name_of(list.entries[row]);
  const auto top = std::ranges::find_if(data, [&](const std::filesystem::path& path) {
    return name.native().starts_with((path / "").native());
  });
  return escaped(top == data.end() ? name.filename().native()
                                   : name.native().substr((*top / "").native().size()));
}

// Every output of every example, as a script wants them: in an NPY file, in the JSON, or as text.
class RawRows {
 public:
  RawRows(Scoring& scoring, const Options& options, Console& console)
      : scoring_(scoring),
        options_(options),
        console_(console),
        width_(scoring.run.spec().model.total_output_width()) {
    constexpr int64_t kJsonBytesOfAValue = 20;
    const int64_t count = scoring.examples.count();
    if (options.output) {
      file_.emplace(*options.output, writes_npz(options), scoring.run, count);
    } else if (options.json) {
      scoring.run.budget().require(
          2 * count * width_ * kJsonBytesOfAValue,
          "keeping all predictions for --json, instead of --output=FILE.npy,");
      if (options.json != "-") check_room(*options.json, count * width_ * kJsonBytesOfAValue);
    }
  }

  void add(int64_t example, std::span<const float> rows) {
    if (file_) file_->add(rows);
    for (; !rows.empty(); rows = rows.subspan(width_), ++example) {
      const std::span row = rows.first(width_);
      if (example < kMostNamed) name_class(example, row);
      if (file_) continue;
      if (options_.json) {
        scoring_.document["predictions"].push_back(std::vector(row.begin(), row.end()));
      } else {
        console_.line("{}", fmt::join(row, "\t"));
      }
    }
  }

  void finish() {
    const int64_t count = scoring_.examples.count();
    if (file_) {
      file_->commit();
      console_.line("Wrote {} rows of {} values to {}", count, width_,
                    options_.output.value().string());
      const Model& model = scoring_.run.spec().model;
      if (model.is_imported && model.output_names.size() > 1 && !writes_npz(options_))
        console_.note("each row has all outputs side by side; --output=FILE.npz keeps them apart");
    }
    if (notes_.empty()) return;
    for (const std::string& note : notes_) console_.note(note);
    const auto& [names, first] = scoring_.run.spec().recipe.classes;
    console_.note(fmt::format(
        "in each row, {}the classes are columns {} to {}{}",
        first > 0 ? "column 0 is unused and " : "", first, first + std::ssize(names) - 1,
        count > kMostNamed ? "; --top=1 names the class of every example" : ""));
  }

 private:
  static constexpr int64_t kMostNamed = 20;

  // The rows alone do not say which class a column is.
  void name_class(int64_t example, std::span<const float> row) {
    const auto& [names, first] = scoring_.run.spec().recipe.classes;
    if (names.empty() || !scoring_.run.spec().recipe.classifies() ||
        labels_positions(scoring_.run.spec()))
      return;
    const ImageSet* images = scoring_.examples.images();
    const std::span chances = row.subspan(first, names.size());
    const auto best = std::ranges::max_element(chances);
    notes_.push_back(fmt::format("{} is {} ({:.3f})",
                                 images != nullptr
                                     ? name_of_row(images->list(), example, options_.data)
                                     : fmt::format("example {}", example),
                                 names[best - chances.begin()], *best));
  }

  Scoring& scoring_;
  const Options& options_;
  Console& console_;
  int64_t width_;
  std::optional<PredictionFile> file_;
  std::vector<std::string> notes_;
};

void write_answers(Answers& answers, const Options& options, ResultDocument& document,
                   Console& console) {
  Table table = answers.finish();
  if (writes_csv(options)) {
    write_file(options.output.value(), as_csv(table) + "\n");
    console.line("Wrote {} to {}", counted(std::ssize(table.rows), "row"),
                 options.output.value().string());
  } else if (options.json) {
    document["answers"] = answers.as_json(table);
  } else {
    const auto is_fine = [](const Table::Row& row) { return row.back().empty(); };
    if (std::ranges::all_of(table.rows, is_fine)) table.header.pop_back();
    for (Table::Row& row : table.rows) row.resize(table.header.size());
    console.line("{}", as_text(table));
  }
}

void describe_rows(Scoring& scoring, const Options& options) {
  const auto& [model, recipe] = scoring.run.spec();
  if (!recipe.classes.names.empty()) {
    scoring.document["classes"] = recipe.classes.names;
    scoring.document["first_class"] = recipe.classes.first;
  }
  const ImageSet* images = scoring.examples.images();
  for (int64_t row = 0;
       images != nullptr && images->list().arrays.empty() && row < scoring.examples.count(); ++row)
    scoring.document["files"].push_back(name_of_row(images->list(), row, options.data));
  scoring.document["outputs"] = model.total_output_width();
  for (size_t i = 0; model.is_imported && i < model.output_names.size(); ++i)
    scoring.document["output_shapes"].push_back(
        {{"name", model.output_names[i]}, {"shape", model.output_shape(i)}});
}

}  // namespace

ExitCode predict_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::predict);
  const ModelSpec& spec = scoring.run.spec();
  check_output_against_inputs(options, spec);
  // Stdout is for the rows.
  for (const auto& [name, value] : data_fields(scoring.run.report()))
    console.note(fmt::format("{}: {}", lower_case(name), value));

  // All outputs for all tokens would be too many to print.
  const bool writes_npy = options.output && !writes_csv(options);
  const bool prints = !options.output && !options.json;
  const bool wants_answers = options.top || writes_csv(options) ||
                             (prints && console.shows_results_on_terminal()) ||
                             (!writes_npy && DataSpec::of(spec).labels_tokens());
  std::optional<Answers> answers;
  std::optional<RawRows> raw;
  if (wants_answers) answers.emplace(scoring.run, scoring.examples, options.top, prints);
  if (!wants_answers || writes_npy) raw.emplace(scoring, options, console);
  std::optional<PilotRecords> records;
  const ImageSet* images = scoring.examples.images();
  if (options.json && spec.recipe.preprocessing.takes_tubs && images != nullptr &&
      images->list().arrays.empty())
    records.emplace(scoring.run, images->list());

  scoring.run.predict(
      scoring.examples,
      [&](int64_t first, std::span<const float> rows) {
        if (answers) answers->add(first, rows);
        if (raw) raw->add(first, rows);
        if (records) records->add(rows);
      },
      scoring.progress);
  if (raw) raw->finish();
  if (answers) write_answers(*answers, options, scoring.document, console);
  if (options.json) describe_rows(scoring, options);
  if (records) records->finish(scoring.document);
  scoring.finish(options, console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
