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
  ModelSpec (*make)(const ZooOptions&);
};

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
    Entry{"mnist_mlp", mnist_mlp},
    Entry{"boston_mlp", boston_mlp},
    Entry{"mlp", mlp},
    Entry{"donkey_linear", donkey_linear},
    Entry{"donkey_categorical", donkey_categorical},
    Entry{"trivial", imagenet::trivial},
    Entry{"lenet", imagenet::lenet},
    Entry{"alexnet", imagenet::alexnet},
    Entry{"vgg11", vgg<11>},
    Entry{"vgg16", vgg<16>},
    Entry{"vgg19", vgg<19>},
    Entry{"googlenet", imagenet::googlenet},
    Entry{"inception3", imagenet::inception3},
    Entry{"resnet50", resnet<50, v1>},
    Entry{"resnet101", resnet<101, v1>},
    Entry{"resnet152", resnet<152, v1>},
    Entry{"resnet50_v1.5", resnet<50, v1_5>},
    Entry{"resnet50_v2", resnet<50, v2>},
    Entry{"resnet101_v2", resnet<101, v2>},
    Entry{"resnet152_v2", resnet<152, v2>},
    Entry{"resnet18", [](const ZooOptions& o) { return timm_classifier("resnet18", {}, o); }},
    Entry{"mobilenet_v3_large",
          [](const ZooOptions& o) { return timm_classifier("mobilenetv3_large_100", {}, o); }},
    Entry{"efficientnet_b0",
          [](const ZooOptions& o) { return timm_classifier("efficientnet_b0", {}, o); }},
    Entry{"convnext_tiny",
          [](const ZooOptions& o) { return timm_classifier("convnext_tiny", {}, o); }},
    Entry{"vit_small",
          [](const ZooOptions& o) { return timm_classifier("vit_small_patch16_224", {}, o); }},
    Entry{"vit_base",
          [](const ZooOptions& o) { return timm_classifier("vit_base_patch16_224", {}, o); }},
    Entry{"bert_base", [](const ZooOptions& o) { return bert_model({}, o); }},
    Entry{"gpt2", [](const ZooOptions& o) { return gpt2_model({}, o); }},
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

bool is_in_zoo(std::string_view name) {
  return std::ranges::count(kCatalog, name, &Entry::name) > 0;
}

}  // namespace enginebench
