#include "models/zoo/catalog.h"

#include <array>

#include "core/error.h"
#include "core/names.h"
#include "models/zoo/donkey.h"
#include "models/zoo/imagenet/networks.h"
#include "models/zoo/mlp.h"

namespace enginebench {
namespace {

struct Entry {
  std::string_view name;
  Model (*make)(const ModelOptions&);
};

template <int kLayers>
Model vgg(const ModelOptions& options) {
  return imagenet::vgg(kLayers, options);
}

using enum imagenet::ResnetVersion;
template <int kLayers, imagenet::ResnetVersion kVersion>
Model resnet(const ModelOptions& options) {
  return imagenet::resnet(kLayers, kVersion, options);
}

constexpr std::array kCatalog = {
    Entry{"mnist_mlp", mnist_mlp},
    Entry{"boston_mlp", boston_mlp},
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
};

// Why the layers do not fit an input of that shape, if they do not.
std::optional<std::string> misfit(const Model& model, Shape shape) {
  shape.insert(shape.begin(), 1);
  try {
    Graph graph;
    model.layers(graph, graph.add_input({shape}), false);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::vector<std::string_view> model_names() {
  std::vector<std::string_view> names;
  names.reserve(kCatalog.size());
  for (const Entry& entry : kCatalog) names.push_back(entry.name);
  return names;
}

Model make_model(std::string_view name, const ModelOptions& options) {
  const Entry& entry = kCatalog[choose("model", name, model_names())];
  Model model = entry.make(options);
  model.name = entry.name;

  if (options.image_size && !model.options.image_size) {
    throw bad_input("{} has no convolutions, so its input is fixed; leave out --image_size",
                    model.name);
  }
  if (options.dropout.value_or(0) > 0 && !model.options.dropout) {
    throw bad_input("{} has no dropout layers; leave out --dropout", model.name);
  }
  if (options.throttle_range && !model.options.throttle_range) {
    throw bad_input("{} has no throttle bins; leave out --throttle_range", model.name);
  }
  if (const auto& crop = model.options.crop = options.crop) {
    if (!model.drives) throw bad_input("{} is no Donkey Car model; leave out --crop", model.name);
    if (crop->top + crop->bottom >= model.input_shape[0] ||
        crop->left + crop->right >= model.input_shape[1]) {
      throw bad_input("--crop leaves nothing of an image of {}x{}; crop less", model.input_shape[0],
                      model.input_shape[1]);
    }
  }
  model.options.centred_pixels = options.centred_pixels;
  if (const auto cause = options.image_size ? misfit(model, model.input_shape) : std::nullopt) {
    int64_t side = 1;
    while (misfit(model, {side, side, model.input_shape[2]})) ++side;
    throw bad_input("{0}; {1} needs images of at least {2}x{2}", *cause, model.name, side);
  }
  return model;
}

}  // namespace enginebench
