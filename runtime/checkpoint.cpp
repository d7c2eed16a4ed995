#include "runtime/checkpoint.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "runtime/settings_json.h"

namespace enginebench {
namespace {

constexpr std::string_view kFormat = "enginebench";

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

void save_checkpoint(const Session& session, const std::filesystem::path& path) {
  const Metadata metadata{{"format", std::string(kFormat)},
                          {"format_version", std::to_string(kCheckpointFormatVersion)},
                          {"model", session.model().name},
                          {"settings", settings_json(session, true).dump()},
                          {"step", std::to_string(session.steps_trained())}};
  std::map<std::string, Shape> shapes;
  for (const Variable& variable : session.variables()) shapes[variable.name] = variable.type.shape;
  write_safetensors(path, metadata, shapes, [&](const std::string& name, std::span<float> values) {
    session.state().read(name, values);
    if (all_finite(values)) return;
    throw Error(ExitCode::diverged,
                fmt::format("{} stopped being finite, so {} was left as it was; try a lower "
                            "--init_learning_rate",
                            name, path.string()));
  });
}

Checkpoint::Checkpoint(const std::filesystem::path& path) : file_(path) {
  Metadata metadata = file_.metadata();
  if (metadata["format"] != kFormat) return;
  if (metadata["format_version"] != std::to_string(kCheckpointFormatVersion)) {
    throw bad_input("{} has format version '{}', and this enginebench reads version {}; upgrade it",
                    file_.path(), metadata["format_version"], kCheckpointFormatVersion);
  }
  model_name_ = metadata["model"];
  try {
    model_options_ = model_options_from(nlohmann::ordered_json::parse(metadata["settings"]));
  } catch (const std::exception&) {
    throw bad_input("the settings in {} are damaged; restore it from a copy", file_.path());
  }
}

std::vector<std::string> Checkpoint::load_weights(Session& session) const {
  const std::string& model = session.model().name;
  const std::string remedy = model_name_ && model_name_ != model
                                 ? fmt::format("the file is for --model={}", *model_name_)
                                 : "check --model and --image_size, and that weights are [out, in] "
                                   "or [out, in, height, width]";
  auto unused = file_.entries();
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::optimizer_state) continue;
    const auto entry = unused.extract(variable.name);
    if (!entry) {
      throw bad_input("{} has no {}, which {} needs; {}", file_.path(), variable.name, model,
                      remedy);
    }
    if (entry.mapped().shape != variable.type.shape) {
      throw bad_input("{} in {} has shape {}, and {} needs {}; {}", variable.name, file_.path(),
                      to_string(entry.mapped().shape), model, to_string(variable.type.shape),
                      remedy);
    }
    const std::vector<float> values = file_.read(variable.name);
    if (!all_finite(values)) {
      throw bad_input("{} in {} holds values that are not finite; use an earlier file",
                      variable.name, file_.path());
    }
    session.state().write(variable.name, values);
  }

  std::vector<std::string> names;
  for (const auto& [name, entry] : unused) {
    // PyTorch counts a batch norm's steps, which only its cumulative averages use.
    if (!name.starts_with("optimizer.") && !name.ends_with(".num_batches_tracked"))
      names.push_back(name);
  }
  return names;
}

}  // namespace enginebench
