#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

int exit_code_for(const std::string& source, const std::string& header) {
  const TemporaryFolder tree;
  tree.write(source, "#include <vector>\n#include " + header + "\n");
  const Outcome outcome =
      Process({"python3", SOURCE_DIR "/tools/check_layers.py", tree.path()}).finish();
  EXPECT_EQ(outcome.err.starts_with(source + ":2: includes"), outcome.exit_code != 0)
      << outcome.err;
  return outcome.exit_code;
}

TEST(LayerCheck, RefusesWhatPointsAgainstTheLayers) {
  EXPECT_EQ(exit_code_for("runtime/a.cpp", "\"backends/cpu/isa.h\""), 0);
  EXPECT_EQ(exit_code_for("backends/cpu/ops/a.cpp", "<omp.h>"), 0);
  for (const auto& [source, header] : {std::pair{"core/a.h", "\"runtime/session.h\""},
                                       {"core/a.h", "\"../models/model.h\""},
                                       {"core/a.h", "<zlib.h>"},
                                       {"backends/cuda/kernels/a.cu", "\"backends/cpu/isa.h\""},
                                       {"enginebench/a.h", "\"core/graph.h\""},
                                       {"enginebench/a.h", "<fmt/core.h>"},
                                       {"runtime/a.cpp", "<cudnn.h>"},
                                       {"runtime/a.cpp", "\"tests/support/files.h\""},
                                       {"tools/cli/a.cpp", "\"backends/cpu/isa.h\""}})
    EXPECT_EQ(exit_code_for(source, header), 1) << source << " " << header;
}

}  // namespace
}  // namespace enginebench::test
