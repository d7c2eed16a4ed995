#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/given_arrays.h"
#include "runtime/data/image_set.h"
#include "runtime/data/outline.h"
#include "runtime/data/tables/sheet.h"
#include "runtime/host/memory_budget.h"

namespace enginebench {

struct DataRequest {
  std::vector<std::filesystem::path> paths;
  DataSpec model;
  MemoryBudget budget;
  // If set, it is told what the data is before that is read, and returns the model to read it for.
  std::function<const ModelSpec&(const DataOutline&)> fit_model = {};
  bool takes_any_kind = false;  // the model is a stand-in until then
  TableOptions table = {};
  std::map<Subset, GivenArrays> arrays = {};  // in place of paths

  // The rest is for image files.
  int threads = 1;
  Augmentations augmentations = {};
  // Whether every photo is decoded before the run, to drop the bad ones. A tub's frames always are.
  bool checks_photos = true;
  // Whether data with other classes than the model's brings its own names, as in fine-tuning.
  bool may_rename_classes = false;
  // Whether a model without names of its own can only be matched with a folder for each output.
  bool needs_every_class = false;
  std::function<void(double share)> progress = {};
  std::shared_ptr<DataReport> report = std::make_shared<DataReport>();
};

}  // namespace enginebench
