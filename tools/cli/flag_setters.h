#pragma once

#include "tools/cli/flag_value.h"
#include "tools/cli/options.h"

// What the flags of flags.cpp do with their values, where that takes more than a line.
namespace enginebench::cli {

inline constexpr int64_t kMostReplicas = 256;

using O = Options&;
using V = const FlagValue&;

void set_isa(O o, V v);
void set_model(O o, V v);
void set_weights(O o, V v);
void set_classes(O o, V v);
void set_hidden(O o, V v);
void add_input_shape(O o, V v);
std::vector<double> list_of(double (FlagValue::*read)() const, V v);
void append_list(std::vector<std::string>& list, V v);
void add_data(O o, V v);
void set_crop(O o, V v);
void set_augmentations(O o, V v);
void set_subset(O o, V v);
void set_seed(O o, V v);
void set_intra_threads(O o, V v);
void set_loss_type(O o, V v);
void set_data_format(O o, V v);
void set_variable_update(O o, V v);
void check_data_name(O o, V v);
void set_plan_cache(Options& options, const FlagValue& value);
void set_gpu_indices(O o, V v);
void set_loss_scale(O o, V v);
double percent(V v);
void set_batch_size(O o, V v);
void set_label(O o, V v);
void set_pilot_type(O o, V v);
void set_trapeze(O o, V v);

}  // namespace enginebench::cli
