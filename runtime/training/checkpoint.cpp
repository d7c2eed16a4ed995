#include "runtime/training/checkpoint.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "runtime/files/bounded_json.h"
#include "runtime/files/json_numbers.h"
#include "runtime/training/settings_json.h"

namespace enginebench {
namespace {

constexpr std::string_view kFormat = "enginebench";
constexpr const char* kLatest = "optimizer.latest.";

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

bool is_weight(const Variable& variable) {
  return variable.kind == Variable::Kind::parameter || variable.kind == Variable::Kind::statistic;
}

}  // namespace

void copy_weights(const Session& session, Weights& to) {
  for (const Variable& variable : session.variables()) {
    if (!is_weight(variable)) continue;
    to[variable.name].resize(variable.type.elements());
    session.state().read(variable.name, to[variable.name]);
  }
}

void save_checkpoint(const Session& session, const std::filesystem::path& path, Metadata more,
                     const Weights& best) {
  if (session.model().replication.mode == Replication::Mode::parameter_server)
    session.share_variables(Variable::Kind::optimizer_state);
  if (session.replicas().rank() > 0) return;
  more.insert({{"format", std::string(kFormat)},
               {"format_version", std::to_string(kCheckpointFormatVersion)},
               {"model", session.model().name},
               {"settings", settings_json(session, true).dump()},
               {"step", std::to_string(session.steps_trained())}});
  if (const auto& names = session.model().class_names; !names.empty()) {
    more["classes"] = SortedJson(names).dump(-1, ' ', false, SortedJson::error_handler_t::replace);
  }
  std::map<std::string, Shape> shapes;
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::gradient_sum) continue;
    shapes[variable.name] = variable.type.shape;
    if (best.contains(variable.name)) shapes[kLatest + variable.name] = variable.type.shape;
  }
  write_safetensors(path, more, shapes, [&](const std::string& name, std::span<float> values) {
    if (best.contains(name)) {
      std::ranges::copy(best.at(name), values.begin());
    } else {
      session.state().read(name.starts_with(kLatest) ? name.substr(std::strlen(kLatest)) : name,
                           values);
    }
    if (all_finite(values)) return;
    throw Error(ExitCode::diverged,
                fmt::format("{} stopped being finite, so {} was left as it was; try a lower "
                            "--init_learning_rate",
                            name, path.string()));
  });
}

int64_t checkpoint_bytes(const Session& session, bool with_best) {
  constexpr int64_t kHeaderBytesOfATensor = 128;
  int64_t bytes = 4096;
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::gradient_sum) continue;
    bytes += (with_best && is_weight(variable) ? 2 : 1) *
             (variable.type.bytes() + kHeaderBytesOfATensor);
  }
  return bytes;
}

std::string fingerprint_text(uint64_t fingerprint) { return fmt::format("{:016x}", fingerprint); }

Checkpoint::Checkpoint(const std::filesystem::path& path, std::string way_to_start_anew)
    : file_(path), way_to_start_anew_(std::move(way_to_start_anew)) {
  if (way_to_start_anew_.empty()) way_to_start_anew_ = "--init_from=" + file_.path();
  Metadata metadata = file_.metadata();
  if (metadata["format"] != kFormat) return;
  if (metadata["format_version"] != std::to_string(kCheckpointFormatVersion)) {
    throw bad_input("{} has format version '{}', and this enginebench reads version {}; upgrade it",
                    file_.path(), metadata["format_version"], kCheckpointFormatVersion);
  }
  model_name_ = metadata["model"];
  try {
    const auto settings = parse_ordered_json(metadata["settings"]);
    model_options_ = model_options_from(settings);
    if (settings.contains("batch_size"))
      batch_size_ = number_within<int64_t>(settings["batch_size"], 1, 0x1p40);
    if (metadata.contains("classes")) parse_ordered_json(metadata["classes"]).get_to(class_names_);
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw bad_input("the settings in {} are damaged; restore it from a copy", file_.path());
  }
}

std::optional<Checkpoint> Checkpoint::open_if_one(const std::filesystem::path& path) {
  try {
    return Checkpoint(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool Checkpoint::was_trained_on_data() const {
  if (const auto data = metadata(kDataKey)) return data != kSyntheticData;
  return !model_name_ || metadata("training") || metadata("epochs") ||
         model_options_.centred_pixels.has_value();
}

void Checkpoint::require_same_settings(const Session& session) const {
  require_same(parse_ordered_json(metadata("settings").value_or("{}")),
               settings_json(session, true));
}

void Checkpoint::require_same(const Json& stored, const Json& now) const {
  for (const Json* keys : {&now, &stored}) {
    for (const auto& [key, unused] : keys->items()) {
      const auto text = [&key = key](const Json& settings) {
        return settings.contains(key) ? settings.at(key).dump() : "none";
      };
      if (text(stored) == text(now)) continue;
      throw bad_input(
          "{} was trained with {} {}, and this run has {}; resume with the same settings and "
          "data, or {}",
          path(), key, text(stored), text(now),
          key == "model" ? "save this model somewhere else"
                         : "start from its weights with " + way_to_start_anew_);
    }
  }
}

void Checkpoint::require_same_data(uint64_t fingerprint) const {
  const std::string stored = metadata(kDataKey).value_or(kSeveralDataSets);
  if (stored == kSeveralDataSets || stored == fingerprint_text(fingerprint)) return;
  throw bad_input(
      "{} was trained on other data than this run's; resume with the same examples, or start from "
      "its weights with {}",
      path(), way_to_start_anew_);
}

std::optional<std::string> Checkpoint::metadata(const std::string& key) const {
  const auto entry = file_.metadata().find(key);
  return entry == file_.metadata().end() ? std::nullopt : std::optional(entry->second);
}

void Checkpoint::load(const std::string& tensor, const Variable& variable, Session& session) const {
  const std::string& model = session.model().name;
  const std::string remedy =
      model_name_ && model_name_ != model ? fmt::format("the file is for --model={}", *model_name_)
      : !is_weight(variable)              ? "use the --optimizer that it was trained with"
                             : "check --model and --image_size, and that weights are [out, in] or "
                               "[out, in, height, width]";
  const auto entry = file_.entries().find(tensor);
  if (entry == file_.entries().end())
    throw bad_input("{} has no {}, which {} needs; {}", path(), tensor, model, remedy);
  if (entry->second.shape != variable.type.shape) {
    throw bad_input("{} in {} has shape {}, and {} needs {}; {}", tensor, path(),
                    to_string(entry->second.shape), model, to_string(variable.type.shape), remedy);
  }
  const std::vector<float> values = file_.read(tensor);
  if (!all_finite(values))
    throw bad_input("{} in {} holds values that are not finite; use an earlier file", tensor,
                    path());
  session.state().write(variable.name, values);
}

void Checkpoint::restore(Session& session) const {
  const std::string text = metadata("step").value_or("");
  int64_t step = -1;
  std::from_chars(text.data(), text.data() + text.size(), step);
  if (step < 0 || step > int64_t{1} << 48)
    throw bad_input(
        "{0} does not say how far it was trained; start from its weights with --init_from={0}",
        path());
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::gradient_sum) continue;
    const std::string latest = kLatest + variable.name;
    load(file_.entries().contains(latest) ? latest : variable.name, variable, session);
  }
  session.set_steps_trained(step);
}

std::vector<std::string> Checkpoint::load_weights(Session& session) const {
  auto unused = file_.entries();
  for (const Variable& variable : session.variables()) {
    if (!is_weight(variable)) continue;
    load(variable.name, variable, session);
    unused.erase(variable.name);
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
