#include "models/zoo/catalog.h"

#include <algorithm>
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

ModelSpec make_model(std::string_view name, const ZooOptions& options) {
  const Entry& entry = kCatalog[choose("model", name, model_names())];
  // The builders' own errors are then all about the image's size.
  if (!(options.dropout.value_or(0) >= 0 && options.dropout.value_or(0) < 1))
    throw bad_input("the dropout rate must be from 0 to below 1");
  ModelSpec spec = build(entry, options);
  spec.model.name = entry.name;
  const ZooOptions& used = spec.model.zoo_options.value();
  if (options.image_size && !used.image_size)
    throw bad_input("{} has no convolutions, so its input is fixed; leave out --image_size",
                    entry.name);
  if (options.dropout.value_or(0) > 0 && !used.dropout)
    throw bad_input("{} has no dropout layers; leave out --dropout", entry.name);
  if (options.throttle_range && !used.throttle_range)
    throw bad_input("{} has no throttle bins; leave out --throttle_range", entry.name);
  return spec;
}

bool is_in_zoo(std::string_view name) {
  return std::ranges::count(kCatalog, name, &Entry::name) > 0;
}

}  // namespace enginebench
