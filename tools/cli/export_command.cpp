#include <fmt/ranges.h>

#include <ranges>

#include "runtime/onnx/export/export.h"
#include "runtime/training/hub/model_folder.h"
#include "tools/cli/commands.h"
#include "tools/cli/export_notes.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/pilot_file.h"
#include "tools/cli/run_summary.h"

namespace enginebench::cli {
namespace {

void export_folder(const Run& run, const Options& options, ResultDocument& document,
                   Console& console) {
  const Checkpoint checkpoint(options.run.checkpoint.weights
                                  ? *options.run.checkpoint.weights
                                  : weights_in_folder(options.run.model.folder.value()));
  const std::filesystem::path& folder = options.output.value();
  const std::string loading =
      write_model_folder(run.spec(), checkpoint.reader(run.spec().model.name), folder);
  console.line("Wrote {}. Load it in Python with:\n\n    {}", folder.string(), loading);
  document["bytes"] = std::filesystem::file_size(folder / kHubWeights);
}

std::string describe(const onnx::ValueInfo& value) {
  std::vector<std::string> sizes;
  for (const onnx::Dimension& axis : value.shape.value())
    sizes.push_back(axis.size ? std::to_string(*axis.size) : axis.name);
  return fmt::format("{}: {} [{}]", value.name, name_of(value.type), fmt::join(sizes, ", "));
}

// What the engine does to data before the model sees it, and so a user of the file has to.
std::vector<std::string> preprocessing_steps(const ModelSpec& spec) {
  const Preprocessing& steps = spec.recipe.preprocessing;
  std::vector<std::string> lines;
  if (steps.table) {
    lines.emplace_back(
        "Scale the table's numbers and give each category a column, as the file's metadata says "
        "under enginebench.recipe.");
  }
  if (spec.model.takes_integers(0) || steps.table) return lines;
  const char* bytes = steps.centred_pixels.value_or(false)
                          ? "Divide bytes by 127.5, and subtract 1."
                          : "Divide bytes by 255.";
  const char* as_trained = "Give floats that are scaled as the training arrays were.";
  const Shape input = spec.model.input_shape();
  if (input.size() != 3 || (input[2] > 4 && !spec.model.takes_channels_first)) {
    if (steps.scaling_is_known == false) return {as_trained};
    if (!steps.scaling_is_known && spec.model.is_imported) return lines;
    if (input.size() != 3) return {fmt::format("Give floats as they are. {}", bytes)};
  }
  lines.emplace_back(onnx::is_exported_channels_first(spec.model, 0)
                         ? "Images have their channels first (NCHW)."
                         : "Images have their channels last (NHWC).");
  if (steps.resizing && steps.resizing->keeps_whole_photo()) {
    lines.push_back(
        fmt::format("Resize the whole photo ({}, without keeping its aspect).",
                    kInterpolationNames[static_cast<size_t>(steps.resizing->interpolation)]));
  } else if (const auto& resizing = steps.resizing) {
    lines.push_back(fmt::format(
        "Resize a photo ({}, {} its aspect), and cut out the middle {:g}% of each side.",
        kInterpolationNames[static_cast<size_t>(resizing->interpolation)],
        resizing->keeps_aspect ? "keeping" : "without keeping", 100 * resizing->crop_share));
  } else if (steps.centred_pixels.value_or(false)) {
    lines.emplace_back(
        "Resize a photo (bilinear, keeping its aspect), and cut out the middle 87.3% of each "
        "side.");
  }
  if (const auto& crop = steps.crop) {
    lines.push_back(fmt::format("Black out the margins: top {}, bottom {}, left {}, right {}.",
                                crop->top, crop->bottom, crop->left, crop->right));
  }
  if (const auto& shape = steps.trapeze) {
    lines.push_back(
        fmt::format("Black out all outside the trapeze from columns {} to {} in row {}, to columns "
                    "{} to {} in row {}.",
                    shape->upper_left, shape->upper_right, shape->top, shape->lower_left,
                    shape->lower_right, shape->bottom));
  }
  const bool knows_scaling = steps.scaling_is_known.value_or(true);
  lines.emplace_back(knows_scaling ? bytes : as_trained);
  if (knows_scaling && !steps.channel_scaling.empty()) {
    const auto each = [&](double Scaling::*part) {
      return fmt::format("{:g}",
                         fmt::join(steps.channel_scaling | std::views::transform(part), ", "));
    };
    lines.push_back(fmt::format("Then subtract [{}], and divide by [{}].", each(&Scaling::mean),
                                each(&Scaling::deviation)));
  }
  return lines;
}

void export_onnx(Run& run, const Options& options, ResultDocument& document, Console& console) {
  const std::filesystem::path& output = options.output.value();
  run.prepare_inference(Mode::predict, {1});
  const int64_t bytes = run.export_onnx(output);

  console.line("Wrote {} ({} bytes, opset {}).\n", output.string(), with_commas(bytes),
               onnx::kExportOpset);
  const onnx::GraphProto graph = onnx::to_document(run.spec(), {}).graph;
  for (const onnx::ValueInfo& input : graph.inputs) console.line("    input   {}", describe(input));
  for (const onnx::ValueInfo& each : graph.outputs) console.line("    output  {}", describe(each));
  if (const auto steps = preprocessing_steps(run.spec()); !steps.empty())
    console.line("\n{}", fmt::join(steps, "\n"));
  if (const auto differences = differences_from_original(run.spec()); !differences.empty())
    console.line("\n{}", fmt::join(differences, "\n"));
  document["bytes"] = bytes;
  document["channels_first"] = onnx::is_exported_channels_first(run.spec().model, 0);
}

}  // namespace

ExitCode export_command(const Options& options, Console& console) {
  if (!options.output || (options.output->extension() != ".tflite" && !writes_onnx(options) &&
                          !writes_folder(options)))
    throw bad_input(
        "export needs --output=FILE.onnx, --output=FOLDER/ for timm or transformers, or "
        "--output=FILE.tflite for a Donkey Car");
  if (options.run.device.precision != Precision::fp32)
    console.notifier()("--precision has no effect on an export, which is always in fp32");
  Run run(for_export(with_checkpoint(options)), Run::Purpose::inference, console.notifier());
  if (writes_folder(options) && run.spec().recipe.preprocessing.takes_tubs)
    throw bad_input("export needs --output=FILE.tflite, as the car refuses any other ending");
  ResultDocument document(options);
  document["model"] = run.spec().model.name;
  if (writes_folder(options)) {
    export_folder(run, options, document, console);
  } else if (writes_onnx(options)) {
    export_onnx(run, options, document, console);
  } else {
    write_pilot(run, *options.output, document, console);
  }
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
