#include "runtime/training/imported/photo_settings.h"

#include "runtime/training/hub/model_folder.h"
#include "runtime/training/hub/reading.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

// What `read` first finds in one of the files.
template <typename Read>
auto first_found(const fs::path& model, const Notify& note, Read read) {
  using Found = decltype(read(std::declval<ConfigFile>()));
  for (const fs::path& path : configs_beside(model)) {
    try {
      if (Found found = read(read_config_file(path))) return found;
    } catch (const Error& error) {
      const std::string_view text = error.what();
      note(fmt::format("warning: {}; it is not used", text.substr(0, text.rfind(';'))));
    }
  }
  return Found();
}

// A number, {"shortest_edge": S} or {"height": H, "width": W}.
std::optional<ImageSize> size_at(const ConfigFile& config, const char* key) {
  const auto side = [](const ConfigFile& within, const char* name, int64_t usual) {
    return within.count(name, usual, 1, kLargestImageSide);
  };
  if (!config.has(key)) return std::nullopt;
  if (!config.at(key).is_object()) return ImageSize{side(config, key, 0), side(config, key, 0)};
  const ConfigFile sides = config.section(key);
  const int64_t edge = side(sides, "shortest_edge", 224);
  return ImageSize{side(sides, "height", edge), side(sides, "width", edge)};
}

PhotoSettings settings_of_transformers(const ConfigFile& config, int64_t channels) {
  PhotoSettings settings{config.origin(), {}, std::vector<Scaling>(channels)};
  read_processor_scaling(config, settings.channel_scaling);
  const std::optional<ImageSize> resized = size_at(config, "size");
  const std::optional<ImageSize> cropped =
      config.flag("do_center_crop", true) ? size_at(config, "crop_size") : std::nullopt;
  settings.size = cropped ? cropped : resized;
  const double share = cropped && resized ? static_cast<double>(cropped->height) /
                                                static_cast<double>(resized->height)
                                          : config.number("crop_pct", 1, 0.1, 1);
  const SortedJson& size = config.at("size");
  settings.resizing = {interpolation_of_processor(config), std::clamp(share, 0.1, 1.0),
                       size.contains("shortest_edge") || (size.is_number() && share < 1)};
  return settings;
}

PhotoSettings settings_of_timm(const ConfigFile& config, int64_t channels) {
  Preprocessing preprocessing{.channel_scaling = std::vector<Scaling>(channels)};
  read_timm_preprocessing(config, preprocessing);
  const std::vector<double> input =
      config.numbers("input_size", {3, 224, 224}, 1, kLargestImageSide);
  return {config.origin(), preprocessing.resizing, preprocessing.channel_scaling,
          ImageSize{static_cast<int64_t>(input[1]), static_cast<int64_t>(input[2])}};
}

}  // namespace

std::optional<PhotoSettings> photo_settings_beside(const fs::path& model, int64_t channels,
                                                   const Notify& note) {
  return first_found(model, note, [&](const ConfigFile& config) -> std::optional<PhotoSettings> {
    if (config.has("pretrained_cfg"))
      return settings_of_timm(config.section("pretrained_cfg"), channels);
    if (config.has("image_mean") || config.has("image_processor_type"))
      return settings_of_transformers(config, channels);
    return std::nullopt;
  });
}

std::vector<std::string> class_names_beside(const fs::path& model, const Notify& note) {
  const auto names = first_found(model, note, [](const ConfigFile& config) {
    const SortedJson& given = config.at(config.has("label_names") ? "label_names" : "id2label");
    return given.empty() ? std::nullopt : std::optional(class_names_in(config, std::ssize(given)));
  });
  return names.value_or(std::vector<std::string>());
}

std::vector<fs::path> configs_beside(const fs::path& model) {
  std::vector<fs::path> found;
  std::error_code absent;
  // Not through links: in a hub's cache, the file is a link to a folder of blobs.
  for (const fs::path& folder :
       {model.parent_path(), (model.parent_path() / "..").lexically_normal()}) {
    for (const char* name : {kHubPreprocessor, kHubConfig}) {
      if (fs::is_regular_file(folder / name, absent)) found.push_back(folder / name);
    }
  }
  return found;
}

}  // namespace enginebench
