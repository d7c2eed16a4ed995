#include "tools/results/different_work.h"

#include <fmt/format.h>

namespace enginebench {
namespace {

enum class CountsAsWork {
  always,
  in_training,
  if_turned_off,  // in training; a step costs the same at any value but 0
};

constexpr std::pair<const char*, CountsAsWork> kWorkSettings[] = {
    {"model", CountsAsWork::always},
    {"model_checksum", CountsAsWork::always},
    {"input_shapes", CountsAsWork::always},
    {"loss_function", CountsAsWork::in_training},
    {"image_size", CountsAsWork::always},
    {"sequence_length", CountsAsWork::always},
    {"suite_version", CountsAsWork::always},
    {"crop", CountsAsWork::always},
    {"trapeze", CountsAsWork::always},
    {"forward_only", CountsAsWork::always},
    {"eval", CountsAsWork::always},
    {"eval_during_training", CountsAsWork::always},
    {"synthetic", CountsAsWork::always},
    {"dataset", CountsAsWork::always},
    {"distortions", CountsAsWork::always},
    {"batch_size", CountsAsWork::always},
    {"optimizer", CountsAsWork::in_training},
    {"dropout", CountsAsWork::if_turned_off},
    {"drop_path", CountsAsWork::if_turned_off},
    {"max_gradient_norm", CountsAsWork::if_turned_off},
    {"frozen_tensors", CountsAsWork::in_training},
    {"weight_decay", CountsAsWork::if_turned_off},
    {"gradient_clip", CountsAsWork::if_turned_off}};

// Empty if it is unknown.
std::string setting_of(const RunGroup& group, const char* key) {
  const auto found = group.settings.find(key);
  return found == group.settings.end() ? "" : found->second;
}

double images_in_a_step(const RunGroup& group) {
  return std::strtod(setting_of(group, "batch_size").c_str(), nullptr) *
         std::strtod(setting_of(group, "replicas").c_str(), nullptr);
}

}  // namespace

std::vector<std::string> different_work(const RunGroup& a, const RunGroup& b) {
  std::vector<std::string> found;
  const auto check = [&](const char* name, const std::string& in_a, const std::string& in_b) {
    if (!in_a.empty() && !in_b.empty() && in_a != in_b)
      found.push_back(fmt::format("{} is {} in A and {} in B", name, in_a, in_b));
  };
  const bool trains =
      setting_of(a, "forward_only") != "true" && setting_of(b, "forward_only") != "true";
  // One batch that is cut among more replicas is the same work too.
  const bool share_a_batch = images_in_a_step(a) > 0 && images_in_a_step(a) == images_in_a_step(b);
  for (const auto& [key, counts] : kWorkSettings) {
    const std::string in_a = setting_of(a, key);
    const std::string in_b = setting_of(b, key);
    if (counts != CountsAsWork::always && !trains) continue;
    if (counts == CountsAsWork::if_turned_off && in_a != "0" && in_b != "0") continue;
    if (key == std::string_view("batch_size") && share_a_batch) continue;
    check(key, in_a, in_b);
    if (key == std::string_view("model") && !found.empty()) return found;  // the rest follows
  }
  if (found.empty()) check("the number of parameters", a.parameters, b.parameters);
  if (a.diverged != b.diverged)
    found.push_back(fmt::format("the loss is not finite in {}", a.diverged ? "A" : "B"));
  if (a.was_interrupted) found.emplace_back("a run of A was interrupted");
  if (b.was_interrupted) found.emplace_back("a run of B was interrupted");
  return found;
}

}  // namespace enginebench
