#pragma once

#include <optional>

#include "core/error.h"

namespace enginebench {

// From here on, SIGINT, SIGTERM, a hang-up and a closed pipe only ask the loops to end after their
// step. A second SIGINT or SIGTERM ends the process at once.
void catch_stop_signals();

// Asks the loops to end as a closed pipe does. Returns false if signals are not being caught.
bool stop_for_lost_output();

// The exit code of the signal that came, if one did.
std::optional<ExitCode> stop_requested();

// Replicas must stop at the same step, so theirs is requested only once they have agreed on it.
void stop_only_by_agreement();
int received_stop_signal();  // or 0
void agree_to_stop(int signal);

}  // namespace enginebench
