#include "models/zoo/catalog.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/names.h"
#include "models/zoo/donkey.h"
#include "models/zoo/hub_models.h"
#include "models/zoo/imagenet/networks.h"
#include "models/zoo/mlp.h"

namespace enginebench {
namespace {

struct Entry {
  std::string_view name;
  const ModelUse* use;
  ModelSpec (*make)(const ZooOptions&);
};

constexpr std::string_view kPhotos = "folders of photos, TFRecords, or arrays of images";
constexpr ModelUse kDigits{"classifying small images, and the quickest benchmark",
                           "IDX files such as MNIST's, or arrays"};
constexpr ModelUse kHouses{"predicting a number; so small that it times the host's overhead",
                           "arrays of 13 numbers, as in Boston Housing"};
constexpr ModelUse kTables{"learning a column of a table", "a CSV file with --target, or arrays"};
constexpr ModelUse kPilot{"driving a Donkey Car", "the car's tubs"};
constexpr ModelUse kClassic{"classifying photos, as defined in tf_cnn_benchmarks", kPhotos};
constexpr ModelUse kModern{"classifying photos, as defined in timm; a good choice for your own",
                           kPhotos};
constexpr ModelUse kMobile{"classifying photos with little arithmetic, for phones and boards",
                           kPhotos};
constexpr ModelUse kVision{"classifying photos with a transformer", kPhotos};
constexpr ModelUse kEncoder{"classifying texts or their tokens",
                            "arrays of token ids, with labels"};
constexpr ModelUse kDecoder{"predicting the next token of a text", "arrays of token ids"};

template <int kLayers>
ModelSpec vgg(const ZooOptions& options) {
  return imagenet::vgg(kLayers, options);
}

using enum imagenet::ResnetVersion;
template <int kLayers, imagenet::ResnetVersion kVersion>
ModelSpec resnet(const ZooOptions& options) {
  return imagenet::resnet(kLayers, kVersion, options);
}

constexpr std::array kCatalog = {
    Entry{"mnist_mlp", &kDigits, mnist_mlp},
    Entry{"boston_mlp", &kHouses, boston_mlp},
    Entry{"mlp", &kTables, mlp},
    Entry{"donkey_linear", &kPilot, donkey_linear},
    Entry{"donkey_categorical", &kPilot, donkey_categorical},
    Entry{"trivial", &kClassic, imagenet::trivial},
    Entry{"lenet", &kClassic, imagenet::lenet},
    Entry{"alexnet", &kClassic, imagenet::alexnet},
    Entry{"vgg11", &kClassic, vgg<11>},
    Entry{"vgg16", &kClassic, vgg<16>},
    Entry{"vgg19", &kClassic, vgg<19>},
    Entry{"googlenet", &kClassic, imagenet::googlenet},
    Entry{"inception3", &kClassic, imagenet::inception3},
    Entry{"resnet50", &kClassic, resnet<50, v1>},
    Entry{"resnet101", &kClassic, resnet<101, v1>},
    Entry{"resnet152", &kClassic, resnet<152, v1>},
    Entry{"resnet50_v1.5", &kClassic, resnet<50, v1_5>},
    Entry{"resnet50_v2", &kClassic, resnet<50, v2>},
    Entry{"resnet101_v2", &kClassic, resnet<101, v2>},
    Entry{"resnet152_v2", &kClassic, resnet<152, v2>},
    Entry{"resnet18", &kModern,
          [](const ZooOptions& o) { return timm_classifier("resnet18", {}, o); }},
    Entry{"mobilenet_v3_large", &kMobile,
          [](const ZooOptions& o) { return timm_classifier("mobilenetv3_large_100", {}, o); }},
    Entry{"efficientnet_b0", &kMobile,
          [](const ZooOptions& o) { return timm_classifier("efficientnet_b0", {}, o); }},
    Entry{"convnext_tiny", &kModern,
          [](const ZooOptions& o) { return timm_classifier("convnext_tiny", {}, o); }},
    Entry{"vit_small", &kVision,
          [](const ZooOptions& o) { return timm_classifier("vit_small_patch16_224", {}, o); }},
    Entry{"vit_base", &kVision,
          [](const ZooOptions& o) { return timm_classifier("vit_base_patch16_224", {}, o); }},
    Entry{"bert_base", &kEncoder, [](const ZooOptions& o) { return bert_model({}, o); }},
    Entry{"gpt2", &kDecoder, [](const ZooOptions& o) { return gpt2_model({}, o); }},
};

int64_t smallest_image_side(const Entry& entry) {
  for (int64_t side = 1;; ++side) {
    try {
      entry.make({ImageSize{side, side}});
      return side;
    } catch (const Error&) {
      continue;
    }
  }
}

ModelSpec build(const Entry& entry, const ZooOptions& options) {
  try {
    return entry.make(options);
  } catch (const Error& error) {
    if (!options.image_size || error.code() != ExitCode::bad_input) throw;
    ZooOptions at_usual_size = options;
    at_usual_size.image_size.reset();
    entry.make(at_usual_size);  // which throws if the size is not to blame
    throw bad_input("{0}; {1} needs images of at least {2}x{2}", error.what(), entry.name,
                    smallest_image_side(entry));
  }
}

}  // namespace

std::vector<std::string_view> model_names() {
  std::vector<std::string_view> names;
  names.reserve(kCatalog.size());
  for (const Entry& entry : kCatalog) names.push_back(entry.name);
  return names;
}

void require_options_used(const ZooOptions& wanted, const Model& model) {
  const ZooOptions& used = model.zoo_options.value();
  const auto refuse_if = [&](bool is_unused, std::string_view lack, std::string_view flag) {
    if (is_unused) throw bad_input("{} has {}; leave out --{}", model.name, lack, flag);
  };
  refuse_if(wanted.image_size && !used.image_size, "no convolutions, so its input is fixed",
            "image_size");
  refuse_if(wanted.dropout.value_or(0) > 0 && !used.dropout, "no dropout layers", "dropout");
  refuse_if(wanted.throttle_range && !used.throttle_range, "no throttle bins", "throttle_range");
  refuse_if(wanted.classes && !used.classes, "outputs of a fixed size", "num_classes");
  refuse_if(wanted.drop_path.value_or(0) > 0 && !used.drop_path, "no stochastic depth",
            "drop_path");
  refuse_if(wanted.sequence_length && !used.sequence_length, "no tokens as its input",
            "sequence_length");
  refuse_if(wanted.hidden && !used.hidden, "layers of a fixed size, unlike mlp", "hidden");
  if (wanted.classes == 1 && model.hub_config.empty() && !used.hidden)
    throw bad_input("{} is a classifier; give --num_classes=2 or more", model.name);
}

ModelSpec make_model(std::string_view name, const ZooOptions& options) {
  const Entry& entry = kCatalog[choose("model", name, model_names())];
  if (!(options.dropout.value_or(0) >= 0 && options.dropout.value_or(0) < 1))
    throw bad_input("the dropout rate must be from 0 to below 1");
  ModelSpec spec = build(entry, options);
  spec.model.name = entry.name;
  require_options_used(options, spec.model);
  return spec;
}

const ModelUse& use_of(std::string_view name) {
  return *kCatalog[choose("model", name, model_names())].use;
}

bool is_in_zoo(std::string_view name) {
  return std::ranges::count(kCatalog, name, &Entry::name) > 0;
}

}  // namespace enginebench
