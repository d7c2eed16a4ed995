#pragma once

#include <optional>

#include "runtime/files/json.h"

// How a model learnt, and how a pilot drives.
namespace enginebench::report {

// For the document of train.
std::string training_html(const Json& result);

// An SVG file. `history` is that of train's document.
std::string loss_picture(const std::string& model, const Json& history,
                         std::optional<double> constant_loss);

// For the document of predict on tubs, and else nothing.
std::string pilot_html(const Json& result);

}  // namespace enginebench::report
