#include "runtime/training/checkpoint.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "models/zoo/catalog.h"
#include "runtime/files/bounded_json.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/model_json.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/formats/tflite.h"
#include "runtime/training/checkpoint_migration.h"
#include "runtime/training/imported/import_source.h"
#include "runtime/training/imported/packed_document.h"
#include "runtime/training/pilot_import.h"
#include "runtime/training/settings_json.h"

namespace enginebench {
namespace {

constexpr std::string_view kFormat = "enginebench";
constexpr const char* kLatest = "optimizer.latest.";

// A constant may be a mask of infinities.
bool is_sound(const Variable& variable, std::span<const float> values) {
  return variable.kind == Variable::Kind::constant ||
         std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

Metadata describe_spec(const ModelSpec& spec) {
  return {{"format", std::string(kFormat)},
          {"format_version", std::to_string(kCheckpointFormatVersion)},
          {"model", spec.model.name},
          {"graph", model_to_json(spec.model).dump()},
          {"recipe", recipe_to_json(spec.recipe).dump()}};
}

Metadata describe_session(const Session& session) {
  const auto& [model, recipe] = session.spec();
  Metadata metadata = describe_spec(session.spec());
  metadata["settings"] = settings_json(session, true).dump();
  metadata["step"] = std::to_string(session.steps_trained());
  if (!recipe.classes.names.empty())
    metadata["classes"] =
        SortedJson(recipe.classes.names).dump(-1, ' ', false, SortedJson::error_handler_t::replace);
  if (std::string packed = model.import_source ? model.import_source->packed_text() : "";
      !packed.empty())
    metadata[kPackedDocumentKey] = std::move(packed);
  return metadata;
}

// So that a file which is found wanting halfway has changed nothing.
void try_reading(const Session& session, const ReadVariable& read, bool with_optimizer) {
  for (const Variable& variable : session.variables()) {
    if (variable.is_weight() ||
        (with_optimizer && variable.kind == Variable::Kind::optimizer_state))
      read(variable);
  }
}

}  // namespace

void copy_weights(const std::vector<Variable>& variables, const ReadVariable& from, Weights& to) {
  for (const Variable& variable : variables) {
    if (variable.is_weight()) to[variable.name] = from(variable);
  }
}

void save_checkpoint(const Session& session, const std::filesystem::path& path, Metadata more,
                     const Weights& best) {
  if (session.replication().mode == Replication::Mode::parameter_server)
    session.share_variables(Variable::Kind::optimizer_state);
  if (session.replicas().rank() > 0) return;
  more.merge(describe_session(session));
  std::map<std::string, Shape> shapes;
  std::map<std::string, const Variable*> in_session;
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::gradient_sum) continue;
    const std::string latest = (best.contains(variable.name) ? kLatest : "") + variable.name;
    shapes[variable.name] = shapes[latest] = stored_shape(variable);
    in_session[variable.name] = in_session[latest] = &variable;
  }
  write_safetensors(path, more, shapes, [&](const std::string& name) {
    std::vector<float> values =
        best.contains(name) ? best.at(name) : session.read(*in_session.at(name));
    if (is_sound(*in_session.at(name), values))
      return to_stored_order(*in_session.at(name), std::move(values));
    throw Error(ExitCode::diverged,
                fmt::format("{} stopped being finite, so {} was left as it was; try a lower "
                            "--init_learning_rate",
                            name, path.string()));
  });
}

int64_t checkpoint_bytes(const Session& session, bool with_best) {
  constexpr int64_t kHeaderBytesOfATensor = 128;
  int64_t bytes = 2048 + std::ssize(SortedJson(describe_session(session)).dump());
  if (std::cmp_greater(bytes, kMostHeaderBytes))
    throw bad_input(
        "the graph of {} takes more than the 16 MiB that a checkpoint has for it; use smaller "
        "inputs, or leave out --save",
        session.spec().model.name);
  for (const Variable& variable : session.variables()) {
    if (variable.kind == Variable::Kind::gradient_sum) continue;
    bytes += (with_best && variable.is_weight() ? 2 : 1) *
             (variable.type.bytes() + kHeaderBytesOfATensor);
  }
  return bytes;
}

std::string fingerprint_text(uint64_t fingerprint) { return fmt::format("{:016x}", fingerprint); }

Checkpoint::Checkpoint(const std::filesystem::path& path) {
  if (is_tflite(path)) {
    const auto pilot = std::make_shared<TflitePilot>(path);
    file_ = pilot;
    metadata_ = describe_spec(pilot->spec());
    metadata_[kDataKey] = kSeveralDataSets;
    return;
  }
  file_ = std::make_shared<SafetensorsFile>(path);
  metadata_ = file_->metadata();
  if (metadata("format") != kFormat) {
    metadata_.clear();
    return;
  }
  const std::string version = metadata("format_version").value_or("");
  if (version == std::to_string(kCheckpointFormatVersion)) return;
  if (version != "1") {
    throw bad_input(
        "{} has format version '{}', and this enginebench reads up to version {}; upgrade it",
        file_->path(), escaped(version), kCheckpointFormatVersion);
  }
  try {
    metadata_ = migrate_format_1(std::move(metadata_));
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw bad_input("the settings in {} are damaged; restore it from a copy", file_->path());
  }
}

std::optional<std::string> Checkpoint::metadata(const std::string& key) const {
  const auto entry = metadata_.find(key);
  return entry == metadata_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<ModelSpec> Checkpoint::spec() const {
  if (!metadata_.contains("graph")) return std::nullopt;
  try {
    ModelSpec spec{model_from_json(parse_ordered_json(metadata_.at("graph"))),
                   recipe_from_json(parse_ordered_json(metadata("recipe").value_or("")))};
    parse_ordered_json(metadata("classes").value_or("[]")).get_to(spec.recipe.classes.names);
    check_spec(spec);
    if (const auto packed = metadata(kPackedDocumentKey)) {
      spec.model.import_source = std::make_shared<ImportSource>(ImportSource{
          .packed = std::async(std::launch::deferred, [text = *packed] { return text; })});
    }
    return spec;
  } catch (const std::exception& error) {
    const bool is_ours = dynamic_cast<const Json::exception*>(&error) == nullptr;
    throw bad_input(
        "the model in {} is damaged or from a later release ({}); restore it from a copy, or "
        "upgrade enginebench",
        path(), is_ours ? escaped(error.what()) : "its JSON is not as expected");
  }
}

bool Checkpoint::was_trained_on_data() const {
  if (const auto data = metadata(kDataKey)) return data != kSyntheticData;
  return metadata_.empty() || metadata("training") ||
         metadata("settings").value_or("").find("centred_pixels") != std::string::npos;
}

std::vector<float> Checkpoint::read(const std::string& tensor, const Variable& variable,
                                    const std::string& model) const {
  const auto remedy = [&]() -> std::string {
    const std::string own = metadata("model").value_or(model);
    if (own != model)
      return fmt::format("the file is for {}{}", is_in_zoo(own) ? "--model=" : "", escaped(own));
    return !variable.is_weight()
               ? "use the --optimizer that it was trained with"
               : "check --model, --image_size and --num_classes, and that weights are [out, in] or "
                 "[out, in, height, width]";
  };
  const auto entry = file_->entries().find(stored_name(*file_, tensor).value_or(tensor));
  if (entry == file_->entries().end())
    throw bad_input("{} has no {}, which {} needs; {}", path(), tensor, model, remedy());
  if (entry->second.shape != stored_shape(variable)) {
    throw bad_input("{} in {} has shape {}, and {} needs {}; {}", tensor, path(),
                    to_string(entry->second.shape), model, to_string(stored_shape(variable)),
                    remedy());
  }
  std::vector<float> values = file_->read(entry->first);
  if (!is_sound(variable, values))
    throw bad_input("{} in {} holds values that are not finite; use an earlier file", tensor,
                    path());
  return from_stored_order(variable, std::move(values));
}

std::optional<Shape> Checkpoint::shape_of(const Variable& variable) const {
  const std::optional<std::string> name = stored_name(*file_, variable.name);
  if (!name) return std::nullopt;
  Shape shape = file_->entries().at(*name).shape;
  if (variable.is_saved_transposed) std::ranges::reverse(shape);
  return shape;
}

ReadVariable Checkpoint::reader(const std::string& model, bool latest) const {
  return [*this, model, latest](const Variable& variable) {
    // An import works these out for its own sizes.
    if (variable.kind == Variable::Kind::constant && variable.initializer.given)
      return variable.initializer.given();
    const bool has_later = latest && file_->entries().contains(kLatest + variable.name);
    return read((has_later ? kLatest : "") + variable.name, variable, model);
  };
}

std::vector<std::string> Checkpoint::unused_tensors(const Model& model) const {
  auto unused = file_->entries();
  for (const Variable& variable : model.graph.variables())
    unused.erase(stored_name(*file_, variable.name).value_or(""));
  std::vector<std::string> names;
  for (const auto& [name, entry] : unused) {
    // PyTorch also saves counters and masks, and some files repeat the weights that are tied.
    constexpr std::string_view kNoWeights[] = {
        ".num_batches_tracked",    ".position_ids",  ".attn.bias",
        ".attn.masked_bias",       "lm_head.weight", "predictions.decoder.weight",
        "predictions.decoder.bias"};
    const auto ends_it = [&name = name](std::string_view ending) { return name.ends_with(ending); };
    if (!name.starts_with("optimizer.") && std::ranges::none_of(kNoWeights, ends_it))
      names.push_back(name);
  }
  return names;
}

void Checkpoint::load_weights(Session& session, const std::set<std::string>& left_alone) const {
  const ReadVariable weights =
      [&session, left_alone, stored = reader(session.spec().model.name)](const Variable& variable) {
        return left_alone.contains(variable.name) ? session.read(variable) : stored(variable);
      };
  try_reading(session, weights, false);
  session.set_weights(weights);
}

void Checkpoint::restore(Session& session) const {
  const std::string text = metadata("step").value_or("");
  int64_t step = -1;
  std::from_chars(text.data(), text.data() + text.size(), step);
  if (step < 0 || step > int64_t{1} << 48)
    throw bad_input(
        "{0} does not say how far it was trained; start from its weights with --init_from={0}",
        path());
  const ReadVariable latest = reader(session.spec().model.name, true);
  try_reading(session, latest, true);
  session.set_weights(latest);
  session.set_optimizer_state(latest);
  session.set_steps_trained(step);
}

}  // namespace enginebench
