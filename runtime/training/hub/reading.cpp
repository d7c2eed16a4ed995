// What a model's folder says beside its network: how photos are prepared, and the classes.
#include "runtime/training/hub/reading.h"

#include "core/names.h"
#include "runtime/files/escaping.h"
#include "runtime/files/text.h"
#include "runtime/training/hub/model_folder.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

// `unit` is what a byte of 255 has become by then.
void read_channel_scaling(const ConfigFile& config, const char* mean_key, const char* deviation_key,
                          double unit, std::vector<Scaling>& channels) {
  std::vector<double> means;
  std::vector<double> deviations;
  for (const auto& [mean, deviation] : channels) {
    means.push_back(mean);
    deviations.push_back(deviation);
  }
  means = config.numbers(mean_key, means, -1000, 1000);
  deviations = config.numbers(deviation_key, deviations, 1e-6, 1000);
  for (size_t i = 0; i < channels.size(); ++i)
    channels[i] = {means[i] / unit, deviations[i] / unit};
}

// The defaults are those of ViTImageProcessor.
void read_vit_preprocessing(const ConfigFile& config, ImageSize size,
                            Preprocessing& preprocessing) {
  for (const char* key : {"image_processor_type", "feature_extractor_type"}) {
    const std::string type = config.text(key, "ViT");
    if (!type.starts_with("ViT") && !type.starts_with("DeiT"))
      config.refuse(key, "those of ViT and DeiT");
  }
  config.require_usual("do_resize", true);
  const auto is_models = [&](const SortedJson& given) {
    return given.is_null() || (size.height == size.width && given == size.height) ||
           given == SortedJson::array({size.height, size.width}) ||
           given == SortedJson{{"height", size.height}, {"width", size.width}};
  };
  const std::string own_size = fmt::format("only the model's own {}x{}", size.height, size.width);
  if (!is_models(config.at("size"))) config.refuse("size", own_size);
  if (config.flag("do_center_crop", false) && !is_models(config.at("crop_size")))
    config.refuse("crop_size", own_size);
  preprocessing.resizing = {interpolation_of_processor(config), 1, false};
  read_processor_scaling(config, preprocessing.channel_scaling);
}

}  // namespace

ConfigFile read_config_file(const fs::path& path) {
  constexpr int64_t kMostConfigBytes = int64_t{16} << 20;
  return {to_utf8(read_text(path, kMostConfigBytes, "a model's config")), path.string()};
}

void read_timm_preprocessing(const ConfigFile& config, Preprocessing& preprocessing) {
  const std::string interpolation = config.text("interpolation", "bicubic");
  const std::string mode = config.text("crop_mode", "center");
  if (mode != "center" && mode != "squash") config.refuse("crop_mode", "center and squash");
  const auto* found = std::ranges::find(kInterpolationNames, interpolation);
  if (found == kInterpolationNames.end())
    config.refuse("interpolation", "bilinear, bicubic and lanczos");
  preprocessing.resizing = {static_cast<Interpolation>(found - kInterpolationNames.begin()),
                            config.number("crop_pct", 0.875, 0.1, 1), mode == "center"};
  read_channel_scaling(config, "mean", "std", 1, preprocessing.channel_scaling);
}

void read_processor_scaling(const ConfigFile& config, std::vector<Scaling>& channels) {
  const double unit =
      255 *
      (config.flag("do_rescale", true) ? config.number("rescale_factor", 1 / 255.0, 1e-6, 1) : 1);
  const bool normalises = config.flag("do_normalize", true);
  std::ranges::fill(channels, normalises ? Scaling{0.5, 0.5} : Scaling{0, 1 / unit});
  if (normalises) read_channel_scaling(config, "image_mean", "image_std", unit, channels);
}

Interpolation interpolation_of_processor(const ConfigFile& config) {
  // By Pillow's numbers for them, from 1.
  constexpr std::array kFilters = {Interpolation::lanczos, Interpolation::bilinear,
                                   Interpolation::bicubic};
  return kFilters[config.count("resample", 2, 1, 3) - 1];
}

std::vector<std::string> class_names_in(const ConfigFile& config, int64_t classes) {
  const char* key = config.has("label_names") ? "label_names" : "id2label";
  const SortedJson& given = config.at(key);
  std::vector<std::string> names;
  for (int64_t i = 0; std::ssize(given) == classes && i < classes; ++i) {
    const std::string number = std::to_string(i);
    const SortedJson name = given.is_array()    ? given[i]
                            : given.is_object() ? given.value(number, SortedJson())
                                                : SortedJson();
    if (!name.is_string() && !name.is_number())
      config.refuse(key, "a name for each class, numbered from 0");
    if (name == "LABEL_" + number) return {};
    names.push_back(escaped(name.is_string() ? name.get<std::string>() : name.dump()));
  }
  return names;
}

bool is_model_folder(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path / kHubConfig, absent);
}

ModelSpec read_model_folder(const fs::path& folder) {
  std::error_code absent;
  if (!is_model_folder(folder))
    throw bad_input(
        "{} has no {}; give the folder that holds it and {}{}", folder.string(), kHubConfig,
        kHubWeights,
        fs::exists(folder / "snapshots", absent) ? ", which is one of those in snapshots" : "");
  const ConfigFile config = read_config_file(folder / kHubConfig);
  ModelSpec spec = model_of_config(config, {});
  const ZooOptions& options = spec.model.zoo_options.value();
  if (config.has("architecture")) {
    read_timm_preprocessing(
        config.has("pretrained_cfg") ? config.section("pretrained_cfg") : config,
        spec.recipe.preprocessing);
  } else if (options.image_size) {
    const fs::path path = folder / kHubPreprocessor;
    read_vit_preprocessing(
        fs::exists(path, absent) ? read_config_file(path) : ConfigFile("{}", path.string()),
        *options.image_size, spec.recipe.preprocessing);
  }
  if (options.classes > 1)
    spec.recipe.classes.names = class_names_in(config, options.classes.value());
  return spec;
}

std::vector<std::string> presumed_class_names(const Model& model) {
  const std::vector<std::string_view> names = split(
#include "imagenet_classes.inc"
      , ';');
  if (!model.name.starts_with("timm/") || model.output_width(0) != std::ssize(names)) return {};
  return {names.begin(), names.end()};
}

fs::path weights_in_folder(const fs::path& folder) {
  std::error_code absent;
  if (fs::exists(folder / kHubWeights, absent)) return folder / kHubWeights;
  throw bad_input(
      "{} has no {}; {}", folder.string(), kHubWeights,
      fs::exists(folder / "model.safetensors.index.json", absent)
          ? "its weights are in shards, so save them again with a larger max_shard_size"
      : fs::exists(folder / "pytorch_model.bin", absent)
          ? "pytorch_model.bin is a pickle, so load it in Python and save it as safetensors"
          : "fetch that file too");
}

}  // namespace enginebench
