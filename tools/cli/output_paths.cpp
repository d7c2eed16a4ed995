#include "tools/cli/output_paths.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/data/source.h"
#include "runtime/files/atomic_file.h"
#include "runtime/formats/safetensors.h"
#include "runtime/formats/tflite.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/opening.h"
#include "runtime/training/imported/photo_settings.h"
#include "tools/cli/flag_value.h"

namespace enginebench::cli {
namespace {

namespace fs = std::filesystem;

struct Output {
  std::string_view flag;
  fs::path path;
  std::string_view ending;  // of its format
};

std::vector<Output> outputs_of(const Options& options) {
  std::vector<Output> outputs;
  if (options.run.checkpoint.save)
    outputs.push_back({"save", *options.run.checkpoint.save, ".safetensors"});
  if (options.output && !writes_folder(options)) {
    outputs.push_back({"output", *options.output,
                       writes_csv(options)                   ? ".csv"
                       : writes_onnx(options)                ? ".onnx"
                       : writes_npz(options)                 ? ".npz"
                       : options.command == Command::predict ? ".npy"
                       : options.command == Command::report  ? ".html"
                                                             : ".tflite"});
  }
  if (options.json.value_or("-") != "-") outputs.push_back({"json", *options.json, ".json"});
  if (options.trace) outputs.push_back({"trace", *options.trace, ".json"});
  if (options.pilot_file) outputs.push_back({"save", *options.pilot_file, ".tflite"});
  return outputs;
}

// Files and folders of data, without the weights. Those of the runs that it starts count too.
std::vector<fs::path> inputs_of(const Options& options) {
  std::vector<fs::path> inputs = options.data;
  const auto add = [&](std::string_view list) {
    std::error_code absent;
    if (fs::exists(list, absent)) inputs.emplace_back(list);
    for (const std::string_view each : split(list, ',')) {
      if (!each.empty())
        std::ranges::copy(FlagValue("", each).matches(), std::back_inserter(inputs));
    }
  };
  for (const fs::path& list : options.files) add(list.native());
  for (const Setting& setting : options.sweep.bench_settings) add(setting.value);
  for (const std::string& word : options.compare.turns.flags) add(word.substr(word.find('=') + 1));
  for (const std::string& command : options.compare.turns.commands) {
    for (const std::string_view word : split(command, ' ')) add(word.substr(word.find('=') + 1));
  }
  inputs.insert(inputs.end(), options.flag_files.begin(), options.flag_files.end());
  if (options.compare.baseline) inputs.push_back(*options.compare.baseline);
  if (options.against) inputs.push_back(*options.against);
  return inputs;
}

// Those of the runs that it starts count too.
std::vector<fs::path> files_of_onnx_models(const Options& options, std::vector<fs::path> inputs) {
  if (options.run.model.onnx) inputs.push_back(*options.run.model.onnx);
  std::vector<fs::path> files;
  for (const fs::path& input : inputs) {
    if (!has_onnx_name(input) || !fs::is_regular_file(input)) continue;
    files.push_back(input);
    std::ranges::copy(onnx::read_document(input).external_files, std::back_inserter(files));
    std::ranges::copy(configs_beside(input), std::back_inserter(files));
  }
  return files;
}

[[noreturn]] void refuse_output(const Output& output, std::string_view what) {
  throw bad_input("--{} would overwrite {}, {}; choose another name", output.flag,
                  output.path.string(), what);
}

// Other endings, such as .ckpt, .bin and .txt, promise no format. Version 0.1.0 only warned of a
// wrong one, so it is refused only for the models that that could not run.
void check_ending(const Output& output, const Options& options, const Notify& note) {
  constexpr std::string_view kFormats[] = {
      ".safetensors", ".tflite", ".onnx", ".h5",   ".hdf5", ".keras", ".pb",   ".pt",   ".pth",
      ".pkl",         ".npy",    ".npz",  ".json", ".csv",  ".tsv",   ".xlsx", ".html", ".md",
      ".pdf",         ".svg",    ".xml",  ".yaml", ".yml",  ".gz",    ".zip"};
  constexpr std::string_view kImages[] = {".png", ".jpg", ".jpeg", ".bmp",
                                          ".gif", ".tif", ".tiff", ".webp"};
  const std::string ending = lower_case(output.path.extension().string());
  const bool promises_text =
      ending == ".txt" && output.ending != ".json" && output.ending != ".html";
  const bool wants_image = std::ranges::count(kImages, ending) > 0;
  if (ending == output.ending ||
      (std::ranges::count(kFormats, ending) == 0 && !promises_text && !wants_image))
    return;
  const bool wants_table = ending == ".csv" || ending == ".tsv" || ending == ".txt" ||
                           ending == ".md" || ending == ".xlsx";
  std::string_view other_way;
  if (ending == ".tflite" || (output.flag == "save" && (ending == ".h5" || ending == ".keras"))) {
    other_way = "; enginebench export turns a checkpoint into a Donkey Car's .tflite file";
  } else if (ending == ".onnx") {
    other_way = "; enginebench export turns a checkpoint into an ONNX file";
  } else if (ending == ".json") {
    other_way = "; --json=FILE writes JSON";
  } else if (wants_table && output.ending == ".npy") {
    other_way =
        "; --output=FILE.csv writes a table, and without --output the rows are printed as text";
  } else if (wants_table && output.ending == ".json") {
    other_way = "; sweep --format=csv or markdown prints a table";
  } else if (wants_image && output.ending == ".npy") {
    other_way = "; NumPy and Pillow can make images of the array";
  } else if (ending == ".html") {
    other_way = "; enginebench report turns results into a page";
  }
  const bool has_choice = output.ending == ".npy";
  const std::string text =
      fmt::format("be a {} file, as --{} writes only {}; use {}{}", ending, output.flag,
                  has_choice ? ".npy, .npz or .csv" : output.ending,
                  has_choice ? "one of those endings" : "that ending", other_way);
  if (runs_imported_model(options)) throw bad_input("{} would not {}", output.path.string(), text);
  note(fmt::format("warning: {} will not {}", output.path.string(), text));
}

}  // namespace

bool runs_imported_model(const Options& options) {
  if (options.run.model.onnx) return true;
  const CheckpointOptions& files = options.run.checkpoint;
  const std::optional<fs::path>& path = files.weights || !files.resume ? files.weights : files.save;
  if (!path || !is_safetensors(*path)) return false;
  const std::optional<ModelSpec> spec = Checkpoint(*path).spec();
  return spec && spec->model.is_imported;
}

bool writes_csv(const Options& options) {
  return options.command == Command::predict && options.output &&
         lower_case(options.output->extension().string()) == ".csv";
}

bool writes_onnx(const Options& options) {
  return options.command == Command::export_model && options.output &&
         lower_case(options.output->extension().string()) == ".onnx";
}

bool writes_npz(const Options& options) {
  return options.command == Command::predict && options.output &&
         lower_case(options.output->extension().string()) == ".npz";
}

bool writes_folder(const Options& options) {
  std::error_code absent;
  return options.command == Command::export_model && options.output &&
         (!options.output->has_extension() || fs::is_directory(*options.output, absent));
}

void make_train_dir(const Options& options) {
  if (!options.tf.train_dir || !options.run.checkpoint.save) return;
  std::error_code error;
  fs::create_directories(*options.tf.train_dir, error);
  if (error)
    throw bad_input("cannot make the folder {}: {}; choose another --train_dir",
                    options.tf.train_dir->string(), error.message());
}

Options with_json_on_stdout(Options options) {
  std::error_code absent;
  if (options.json && options.json->extension() == ".json" &&
      fs::equivalent(*options.json, "/dev/stdout", absent))
    options.json = "-";
  return options;
}

void check_output_against_inputs(const Options& options, const ModelSpec& spec) {
  if (!options.output || !spec.model.is_imported) return;
  for (const fs::path& data : options.data) {
    if (is_read_as_data(*options.output, data, DataSpec::of(spec)))
      refuse_output({"output", *options.output, ""}, "which this run reads");
  }
}

void check_output_paths(const Options& options, const Notify& note) {
  constexpr int64_t kSmallestOutput = 512;
  const std::vector<Output> outputs = outputs_of(options);
  const std::vector<fs::path> inputs =
      outputs.empty() ? std::vector<fs::path>() : inputs_of(options);
  const std::vector<fs::path> models =
      outputs.empty() ? std::vector<fs::path>() : files_of_onnx_models(options, inputs);
  for (const Output& output : outputs) {
    if (output.path == "-") throw bad_input("--{} needs a file's name, not -", output.flag);
    check_room(output.path, kSmallestOutput);
    for (const fs::path& input : inputs) {
      if (is_read_as_data(output.path, input)) refuse_output(output, "which this run reads");
    }
    for (const Output& other : outputs) {
      if (&other != &output && !is_stream(output.path) &&
          resolved(output.path) == resolved(other.path))
        refuse_output(output, fmt::format("which --{} names too", other.flag));
    }
    // A model's folder is never changed, since a hub's client may share its files.
    for (const char* name : {kHubConfig, kHubPreprocessor, kHubWeights}) {
      const auto& folder = options.run.model.folder;
      if (folder && resolved(output.path) == resolved(*folder / name))
        refuse_output(output, "which is part of the --model");
    }
    for (const fs::path& file : models) {
      std::error_code absent;
      if (fs::equivalent(output.path, file, absent))
        refuse_output(output, "which is part of the --model");
    }
    // --save and export keep the file that they replace, even if training starts from that.
    const bool exports = options.command == Command::export_model && output.flag == "output";
    if (output.flag != "save" &&
        (is_safetensors(output.path) || (!exports && is_tflite(output.path))))
      refuse_output(output, "which holds a model's weights");
    if (!exports) check_ending(output, options, note);
  }
}

}  // namespace enginebench::cli
