#pragma once

#include <gmock/gmock.h>

#include "backends/cuda/libraries/cudnn_plans.h"
#include "core/precision.h"
#include "tests/support/files.h"

namespace enginebench::cuda {

// The real cuDNN plans for an H100 that is not there.
class AbsentH100 : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
#if CUDNN_VERSION >= 90800
    const std::string json = test::read_file(H100_PROPERTIES);
    Descriptor properties(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
    properties.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json),
                   json.data());
    target.absent = {properties.finalize(), CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                     CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP};
#else
    GTEST_SKIP() << "plans without a GPU need cuDNN 9.8";
#endif
  }

  CudnnTarget target;
};

inline std::string name_of_precision(const testing::TestParamInfo<Precision>& each) {
  return std::string(name_of(each.param));
}

}  // namespace enginebench::cuda
