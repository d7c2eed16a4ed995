#pragma once

#include "runtime/files/json.h"
#include "runtime/training/session.h"

namespace enginebench {

// The settings of a session, as checkpoints and results both record them.
Json settings_json(const Session& session, bool with_optimizer);

}  // namespace enginebench
