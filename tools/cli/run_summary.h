#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"
#include "tools/doctor/findings.h"

// What the commands that run a model check and print in the same way.
namespace enginebench::cli {

// These two throw if the flag is missing.
const RunOptions& with_checkpoint(const Options& options);
DataOptions data_options(const Options& options, Console& console);

// 0 for a model that takes none.
double tokens_in_an_example(const ModelSpec& spec);

// What has a label of its own, such as "pixel".
std::string_view labelled_thing(const DataSpec& model);
// Only where it is not the model's own.
void show_loss(const Run& run, const RunOptions& options, std::string_view title, Console& console);

// Prints what the doctor can tell without measuring, and returns it.
std::vector<doctor::Finding> warn_of_host(const Run& run, bool has_replicas, Console& console);
void show_device(const Device& device, const RunOptions& options, bool has_replicas,
                 Console& console);
// Writes the trace and prints the profile, if they are wanted. Returns the profile.
std::vector<OpTiming> finish_measuring(const Run& run, const Options& options, Console& console);

}  // namespace enginebench::cli
