#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/session.h"

namespace enginebench {

// The settings of a session, as checkpoints and results both record them.
nlohmann::ordered_json settings_json(const Session& session, bool with_optimizer);

// Throws nlohmann's exceptions.
ModelOptions model_options_from(const nlohmann::ordered_json& settings);

}  // namespace enginebench
