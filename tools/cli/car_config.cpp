#include "tools/cli/car_config.h"

#include <fmt/ranges.h>

#include "runtime/training/pilot_export.h"
#include "tools/cli/flags.h"
#include "tools/results/result_file.h"

namespace enginebench::cli {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

std::vector<fs::path> configs_in(const fs::path& folder) {
  std::vector<fs::path> files{folder / "config.py", folder / "myconfig.py"};
  std::erase_if(files, [](const fs::path& file) { return !is_file(file); });
  return files;
}

// Many other projects have a config.py.
bool is_car(const fs::path& folder) {
  if (is_file(folder / "myconfig.py")) return true;
  try {
    return read_python_settings(folder / "config.py").contains("DEFAULT_MODEL_TYPE");
  } catch (const Error&) {
    return false;
  }
}

std::string as_python(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (value.is_string()) return "'" + text_of(value) + "'";
  if (!value.is_array()) return text_of(value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(as_python(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

// A setting, and its value in Donkey's template.
using CarSetting = std::pair<const char*, Json>;

class CarTranslator {
 public:
  CarTranslator(const PythonSettings& settings, const Options& options)
      : settings_(settings), options_(options) {}

  CarFlags translate() && {
    const CheckpointOptions& files = options_.run.checkpoint;
    const bool resumes = files.resume && files.save && is_file(*files.save);
    if (const auto star = settings_.find(kImportOfAll); star != settings_.end())
      result_.warnings.push_back(fmt::format(
          "cannot honour the import of * ({}): other files are not read; copy their settings here",
          star->second.place));
    if (!resumes) {
      take_network();
      take_masks();
    } else if (const std::optional<ModelSpec> pilot = Checkpoint(files.save.value()).spec()) {
      name_differences(*pilot, files.save.value(), "");
      name_other_masks(*pilot, files.save.value(), true);
    }
    if (options_.command != Command::train) return std::move(result_);
    take_number("epochs", "MAX_EPOCHS");
    take_number("patience", "EARLY_STOP_PATIENCE");
    take_number("min_delta", "MIN_DELTA");
    if (resumes) return std::move(result_);
    take_number("batch_size", "BATCH_SIZE");
    take_split();
    take_augmentations();
    name_the_rest();
    return std::move(result_);
  }

 private:
  bool is_given(std::string_view flag) const { return options_.was_given(flag); }

  void warn(const char* name, const std::string& why) {
    const PythonSetting& setting = settings_.at(name);
    const std::string warning =
        fmt::format("cannot honour {}{} ({}): {}", name,
                    setting.value ? " = " + as_python(*setting.value) : "", setting.place, why);
    if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(warning);
  }

  // Unset if it is absent, or cannot be read.
  std::optional<Json> read(const char* name) {
    const auto found = settings_.find(name);
    if (found == settings_.end()) return std::nullopt;
    if (!found->second.value)
      warn(name, "only running the file would give its value; write it as a plain one");
    return found->second.value;
  }

  // Returns whether the flag takes that text. If not, the settings that it came from are named.
  bool offer(const char* flag, const std::string& text, std::vector<const char*> names) {
    std::erase_if(names, [&](const char* name) {
      return !settings_.contains(name) || !settings_.at(name).value;
    });
    try {
      Options scratch;
      find_flag(flag)->apply(scratch, FlagValue(flag, text));
    } catch (const Error& error) {
      for (const char* name : names) warn(name, error.what());
      return false;
    }
    result_.flags.push_back(fmt::format("--{}={}", flag, text));
    std::vector<std::string> parts;
    parts.reserve(names.size());
    for (const char* name : names)
      parts.push_back(fmt::format("{} = {}", name, as_python(settings_.at(name).value.value())));
    // Several on a line, as far as a screen allows.
    for (size_t i = 0; i < parts.size(); i += 2)
      result_.taken.push_back(parts[i] + (i + 1 < parts.size() ? ", " + parts[i + 1] : ""));
    return true;
  }

  void take_number(const char* flag, const char* name) {
    if (is_given(flag)) return;
    if (const auto value = read(name)) offer(flag, as_python(*value), {name});
  }

  bool take_numbers(const char* flag, std::string_view separator,
                    const std::vector<CarSetting>& parts) {
    std::vector<std::string> values;
    std::vector<const char*> names;
    for (const auto& [name, usual] : parts) {
      const Json value = read(name).value_or(Json());
      values.push_back(as_python(value.is_null() ? usual : value));
      names.push_back(name);
    }
    return offer(flag, fmt::format("{}", fmt::join(values, separator)), names);
  }

  void take_network() {
    const ModelChoice& model = options_.run.model;
    const auto& weights = options_.run.checkpoint.weights;
    if (model.onnx || model.folder) return;
    const std::optional<ModelSpec> stored = weights ? Checkpoint(*weights).spec() : std::nullopt;
    std::string name = model.name.value_or(stored ? stored->model.name : "");
    if (const auto type = name.empty() && !weights ? read("DEFAULT_MODEL_TYPE") : std::nullopt) {
      name = text_of(*type).ends_with("categorical") ? "donkey_categorical" : "donkey_linear";
      if (text_of(*type).ends_with(name.substr(name.find('_') + 1))) {
        offer("model", name, {"DEFAULT_MODEL_TYPE"});
      } else {
        warn("DEFAULT_MODEL_TYPE",
             "there are only linear and categorical, so this trains a linear pilot");
      }
    }
    if (name == "donkey_categorical")
      take_number("throttle_range", "MODEL_CATEGORICAL_MAX_THROTTLE_RANGE");
    if (stored) {
      name_other_masks(*stored, weights.value(), false);
      return name_differences(*stored, weights.value(), "IMAGE_");
    }
    if (!is_given("image_size"))
      take_numbers("image_size", "x", {{"IMAGE_H", 120}, {"IMAGE_W", 160}});
    const auto depth = is_given("grey") ? std::nullopt : read("IMAGE_DEPTH");
    if (!depth) return;
    if (*depth != 1 && *depth != 3) return warn("IMAGE_DEPTH", "it must be 1 or 3");
    offer("grey", *depth == 1 ? "true" : "false", {"IMAGE_DEPTH"});
  }

  // Of the settings whose names start so, those in which the pilot stays as it is.
  void name_differences(const ModelSpec& pilot, const fs::path& file, std::string_view start) {
    if (!pilot.recipe.preprocessing.takes_tubs) return;
    for (const std::string& line : car_settings(pilot)) {
      const std::string name = line.substr(0, line.find(' '));
      const std::string value = line.substr(line.rfind(' ') + 1);
      if (line.ends_with(']') || !name.starts_with(start)) continue;
      if (const auto own = read(name.c_str()); own && as_python(*own) != value)
        warn(name.c_str(), fmt::format("the pilot in {} has {}", file.string(), value));
    }
  }

  // A run that starts from the pilot adds the car's masks to its own, and one that resumes cannot.
  void name_other_masks(const ModelSpec& pilot, const fs::path& file, bool resumes) {
    std::vector<std::string> listed = read_words("TRANSFORMATIONS");
    std::ranges::copy(read_words("POST_TRANSFORMATIONS"), std::back_inserter(listed));
    const Preprocessing& own = pilot.recipe.preprocessing;
    for (const auto& [mask, has_it] :
         {std::pair("CROP", own.crop.has_value()), std::pair("TRAPEZE", own.trapeze.has_value())}) {
      const bool is_listed = std::ranges::count(listed, mask) > 0;
      if (has_it == is_listed || (is_listed && !resumes)) continue;
      result_.warnings.push_back(
          fmt::format("{} was trained {} {} and stays so, unlike the car's TRANSFORMATIONS; make "
                      "them agree before you drive",
                      file.string(), has_it ? "with" : "without", mask));
    }
  }

  std::vector<std::string> read_words(const char* name) {
    const std::optional<Json> list = read(name);
    std::vector<std::string> words;
    if (list && !list->is_array() && !list->is_null()) warn(name, "it must be a list");
    for (const Json& word : list && list->is_array() ? *list : Json::array())
      words.push_back(text_of(word));
    return words;
  }

  void take_masks() {
    const std::vector<CarSetting> crop = {
        {"ROI_CROP_TOP", 45}, {"ROI_CROP_BOTTOM", 0}, {"ROI_CROP_LEFT", 0}, {"ROI_CROP_RIGHT", 0}};
    const std::vector<CarSetting> trapeze = {{"ROI_TRAPEZE_UL", 20},    {"ROI_TRAPEZE_UR", 140},
                                             {"ROI_TRAPEZE_LL", 0},     {"ROI_TRAPEZE_LR", 160},
                                             {"ROI_TRAPEZE_MIN_Y", 60}, {"ROI_TRAPEZE_MAX_Y", 120}};
    bool lists_crop = false;
    for (const char* list : {"TRANSFORMATIONS", "POST_TRANSFORMATIONS"}) {
      for (const std::string& word : read_words(list)) {
        lists_crop |= word == "CROP";
        if (word != "CROP" && word != "TRAPEZE") {
          warn(list, fmt::format("there are only CROP and TRAPEZE, so the pilot sees frames "
                                 "without {0}; take {0} off the car's list before you drive",
                                 word));
          continue;
        }
        const char* flag = word == "CROP" ? "crop" : "trapeze";
        if (is_given(flag) || !take_numbers(flag, ",", word == "CROP" ? crop : trapeze)) continue;
        result_.taken.push_back(fmt::format("'{}' in {}", word, list));
        if (list == std::string_view("POST_TRANSFORMATIONS") &&
            options_.command == Command::train && !is_given("mask_last"))
          result_.flags.emplace_back("--mask_last");
      }
    }
    // The template has a value too, which says nothing of the owner's wish.
    const auto top = settings_.find("ROI_CROP_TOP");
    if (!lists_crop && !is_given("crop") && top != settings_.end() &&
        !top->second.place.starts_with("config.py") && top->second.value.value_or(0) != 0)
      warn("ROI_CROP_TOP", "as on the car, it does nothing until TRANSFORMATIONS lists 'CROP'");
  }

  void take_split() {
    const auto share = is_given("validation_split") ? std::nullopt : read("TRAIN_TEST_SPLIT");
    if (!share) return;
    if (!share->is_number() || *share <= 0 || *share > 1)
      return warn("TRAIN_TEST_SPLIT", "it must be a share such as 0.8");
    offer("validation_split", fmt::format("{:.12g}", 1 - share->get<double>()),
          {"TRAIN_TEST_SPLIT"});
  }

  void take_augmentations() {
    if (is_given("augmentations")) return;
    std::vector<std::string> kinds;
    for (const std::string& word : read_words("AUGMENTATIONS")) {
      if (word == "BRIGHTNESS" || word == "MULTIPLY") {
        kinds.emplace_back("brightness");
        expect({"AUG_BRIGHTNESS_RANGE", 0.2}, "brightness and contrast vary by up to 0.2");
      } else if (word == "BLUR") {
        kinds.emplace_back("blur");
        expect({"AUG_BLUR_RANGE", {0, 3}}, "the blur's sigma is from 0 to 3");
      } else {
        warn("AUGMENTATIONS",
             fmt::format("there are only BRIGHTNESS and BLUR, so {} is left out", word));
      }
    }
    if (!kinds.empty())
      offer("augmentations", fmt::format("{}", fmt::join(kinds, ",")), {"AUGMENTATIONS"});
  }

  void expect(const CarSetting& usual, const std::string& why) {
    const auto found = settings_.find(usual.first);
    if (found != settings_.end() && (!found->second.value || *found->second.value != usual.second))
      warn(usual.first, why);
  }

  void name_the_rest() {
    const std::string unread = "Donkey's trainer does not read it either; here, use ";
    if (!is_given("init_learning_rate"))
      expect({"LEARNING_RATE", 0.001}, unread + "--init_learning_rate");
    if (!is_given("optimizer")) expect({"OPTIMIZER", nullptr}, unread + "--optimizer");
    if (!is_given("schedule")) expect({"LEARNING_RATE_DECAY", 0}, unread + "--schedule=cosine");
    if (!is_given("patience")) expect({"USE_EARLY_STOP", true}, unread + "--patience=0");
    if (!is_given("freeze")) expect({"FREEZE_LAYERS", false}, unread + "--freeze");
    expect({"TRAIN_FILTER", nullptr}, "every record is trained on; delete the others from the tub");
    for (const char* name : {"TRAIN_BEHAVIORS", "TRAIN_LOCALIZER"})
      expect({name, false}, "the pilot learns from the camera alone");
    for (const char* name :
         {"PRUNE_CNN", "CREATE_TENSOR_RT", "SAVE_MODEL_AS_H5", "SEND_BEST_MODEL_TO_PI"})
      expect({name, false}, "the result is a whole .tflite file, on this host");
  }

  const PythonSettings& settings_;
  const Options& options_;
  CarFlags result_;
};

}  // namespace

std::vector<fs::path> car_config_files(const Options& options) {
  std::error_code absent;
  if (options.car_config == "none") return {};
  if (const auto& named = options.car_config) {
    const bool is_folder = fs::is_directory(*named, absent);
    std::vector<fs::path> files = configs_in(is_folder ? *named : named->parent_path());
    if (is_folder ? files.empty() : !is_file(*named))
      throw bad_input("there is no {}{}; give --config the car's folder or its myconfig.py",
                      is_folder ? "config.py or myconfig.py in " : "", named->string());
    if (is_folder || named->filename() == "config.py") return files;
    std::erase_if(files, [](const fs::path& file) { return file.filename() != "config.py"; });
    files.push_back(*named);
    return files;
  }
  // A tub is the car's data folder, or lies in that.
  const fs::path above = fs::absolute(options.data.front() / "", absent)
                             .lexically_normal()
                             .parent_path()
                             .parent_path();
  for (const fs::path& folder : {fs::path(), above, above.parent_path()}) {
    if (is_car(folder)) return configs_in(folder);
  }
  return {};
}

CarFlags flags_of_car(const PythonSettings& settings, const Options& options) {
  return CarTranslator(settings, options).translate();
}

}  // namespace enginebench::cli
