// A trained model as a folder for timm or transformers.
#include "runtime/files/atomic_file.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/training/hub/model_folder.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

void add_channel_scaling(const Preprocessing& preprocessing, SortedJson& means,
                         SortedJson& deviations) {
  means = deviations = SortedJson::array();
  for (const auto& [mean, deviation] : preprocessing.channel_scaling) {
    means.push_back(mean);
    deviations.push_back(deviation);
  }
}

std::vector<std::string> names_of_classes(const ModelSpec& spec) {
  std::vector<std::string> names(spec.model.zoo_options.value().classes.value_or(0));
  for (int64_t i = 0; i < std::ssize(names); ++i) names[i] = spec.recipe.classes.name_of(i);
  return names;
}

void complete_timm_config(const ModelSpec& spec, SortedJson& config) {
  const Shape input = spec.model.input_shape();
  const Resizing resizing = spec.recipe.preprocessing.resizing.value_or(Resizing{});
  const int64_t classes = spec.model.output_width(0);
  config["num_classes"] = classes;
  if (!spec.recipe.classes.names.empty()) config["label_names"] = names_of_classes(spec);
  SortedJson& pretrained = config["pretrained_cfg"] = {
      {"input_size", {input[2], input[0], input[1]}},
      {"interpolation", kInterpolationNames[static_cast<size_t>(resizing.interpolation)]},
      {"crop_pct", resizing.crop_share},
      {"crop_mode", resizing.keeps_aspect ? "center" : "squash"},
      {"num_classes", classes}};
  add_channel_scaling(spec.recipe.preprocessing, pretrained["mean"], pretrained["std"]);
  config["model_args"] = {{"in_chans", input[2]}};
  // A ViT has weights for each place in the image.
  if (std::ranges::count(spec.model.graph.variables(), "pos_embed", &Variable::name) > 0)
    config["model_args"]["img_size"] = {input[0], input[1]};
}

// Returns the name of transformers' class.
std::string complete_transformers_config(const ModelSpec& spec, SortedJson& config) {
  constexpr std::array kBertClasses = {"BertForSequenceClassification",
                                       "BertForTokenClassification", "BertForMaskedLM"};
  const ZooOptions& options = spec.model.zoo_options.value();
  std::string name = options.text_head    ? kBertClasses[static_cast<size_t>(*options.text_head)]
                     : options.image_size ? "ViTForImageClassification"
                                          : "GPT2LMHeadModel";
  config["architectures"] = SortedJson::array({name});
  // The weights are written in fp32, whatever they came in.
  for (const char* key : {"torch_dtype", "dtype", "problem_type"}) config.erase(key);
  const std::vector<std::string> names = names_of_classes(spec);
  for (size_t i = 0; i < names.size(); ++i) {
    config["id2label"][std::to_string(i)] = names[i];
    config["label2id"][names[i]] = i;
  }
  return name;
}

SortedJson vit_preprocessor(const ModelSpec& spec) {
  constexpr std::array kPillowsNumbers = {2, 3, 1};
  const Shape input = spec.model.input_shape();
  const Preprocessing& preprocessing = spec.recipe.preprocessing;
  SortedJson config = {
      {"image_processor_type", "ViTImageProcessor"},
      {"size", {{"height", input[0]}, {"width", input[1]}}},
      {"resample", kPillowsNumbers[static_cast<size_t>(
                       preprocessing.resizing.value_or(Resizing{}).interpolation)]}};
  add_channel_scaling(preprocessing, config["image_mean"], config["image_std"]);
  return config;
}

void write_weights(const Model& model, const ReadVariable& weights, const fs::path& path) {
  std::map<std::string, Shape> shapes;
  int64_t bytes = 0;
  for (const Variable& variable : model.graph.variables()) {
    shapes[variable.name] = stored_shape(variable);
    bytes += variable.type.bytes();
  }
  check_room(path, bytes);
  write_safetensors(path, {{"format", "pt"}}, shapes, [&](const std::string& name) {
    const Variable& variable = *std::ranges::find(model.graph.variables(), name, &Variable::name);
    return to_stored_order(variable, weights(variable));
  });
}

}  // namespace

std::string write_model_folder(const ModelSpec& spec, const ReadVariable& weights,
                               const fs::path& folder) {
  if (spec.model.hub_config.empty() || !spec.model.zoo_options)
    throw bad_input(
        "neither timm nor transformers defines {}, so it has no such folder; PyTorch reads its "
        "checkpoint as it is",
        spec.model.name);
  std::error_code error;
  for (const char* name : {kHubConfig, kHubPreprocessor, kHubWeights}) {
    if (fs::exists(fs::symlink_status(folder / name, error)))
      throw bad_input("{} holds a model already; choose another folder, or remove that one",
                      folder.string());
  }
  SortedJson config = ConfigFile(spec.model.hub_config, "the checkpoint's config").json();
  const std::string path =
      SortedJson(folder.string()).dump(-1, ' ', false, SortedJson::error_handler_t::replace);
  const bool is_timms = config.contains("architecture");
  if (is_timms) complete_timm_config(spec, config);
  std::string loading =
      is_timms ? fmt::format("timm.create_model(\"local-dir:{}, pretrained=True)", path.substr(1))
               : fmt::format("transformers.{}.from_pretrained({})",
                             complete_transformers_config(spec, config), path);

  fs::create_directories(folder, error);
  if (error)
    throw bad_input("cannot make the folder {}: {}; choose another --output", folder.string(),
                    error.message());
  write_weights(spec.model, weights, folder / kHubWeights);
  if (!is_timms && !spec.model.takes_tokens())
    write_file(folder / kHubPreprocessor, vit_preprocessor(spec).dump(2) + "\n");
  write_file(folder / kHubConfig, config.dump(2) + "\n");
  return loading;
}

}  // namespace enginebench
