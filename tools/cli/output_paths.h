#pragma once

#include "tools/cli/options.h"

namespace enginebench::cli {

// Throws if an output cannot be written, or would replace an input, a checkpoint or another output.
// One whose ending promises another format is refused for an imported model, and else warned of.
void check_output_paths(const Options& options, const Notify& note);

// The same for the arrays that only the model's own names show to be data.
void check_output_against_inputs(const Options& options, const ModelSpec& spec);

// Makes --json=FILE.json > FILE.json mean --json=-, with which the JSON has stdout to itself.
Options with_json_on_stdout(Options options);

// Only for a run that will save there.
void make_train_dir(const Options& options);

// From an ONNX file, or from a checkpoint of one.
bool runs_imported_model(const Options& options);

// Whether predict writes its answers to a CSV file.
bool writes_csv(const Options& options);
// Whether it writes an array for each output.
bool writes_npz(const Options& options);
// Whether export writes an ONNX file.
bool writes_onnx(const Options& options);
// Whether export writes a folder for timm or transformers.
bool writes_folder(const Options& options);

}  // namespace enginebench::cli
