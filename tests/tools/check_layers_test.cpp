#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

int exit_code_for(const std::string& source, const std::string& header) {
  const TemporaryFolder tree;
  tree.write(source, "#include <vector>\n#include " + header + "\n");
  const Outcome outcome =
      Process({"python3", SOURCE_DIR "/tools/scripts/check_layers.py", tree.path()}).finish();
  EXPECT_EQ(outcome.err.starts_with(source + ":2: includes"), outcome.exit_code != 0)
      << outcome.err;
  return outcome.exit_code;
}

TEST(LayerCheck, RefusesWhatPointsAgainstTheLayers) {
  EXPECT_EQ(exit_code_for("runtime/devices/a.cpp", "\"backends/cpu/isa.h\""), 0);
  EXPECT_EQ(exit_code_for("backends/cpu/ops/a.cpp", "<omp.h>"), 0);
  for (const auto& [source, header] : {std::pair{"core/a.h", "\"runtime/training/session.h\""},
                                       {"core/a.h", "\"../models/model.h\""},
                                       {"core/a.h", "<zlib.h>"},
                                       {"backends/cuda/kernels/a.cu", "\"backends/cpu/isa.h\""},
                                       {"enginebench/a.h", "\"core/graph/graph.h\""},
                                       {"enginebench/a.h", "<fmt/core.h>"},
                                       {"core/graph/a.h", "\"core/passes/fusion.h\""},
                                       {"models/a.h", "\"models/zoo/catalog.h\""},
                                       {"runtime/formats/a.h", "\"runtime/data/examples.h\""},
                                       {"runtime/training/a.h", "\"tools/doctor/findings.h\""},
                                       {"runtime/devices/a.cpp", "<cudnn.h>"},
                                       {"runtime/host/a.cpp", "\"tests/support/files.h\""},
                                       {"tools/cli/a.cpp", "\"backends/cpu/isa.h\""}})
    EXPECT_EQ(exit_code_for(source, header), 1) << source << " " << header;
}

TEST(LayerCheck, RefusesAFileOutsideTheFoldersOfTheDesign) {
  const TemporaryFolder tree;
  tree.write("runtime/loose.cpp", "");
  const Outcome outcome =
      Process({"python3", SOURCE_DIR "/tools/scripts/check_layers.py", tree.path()}).finish();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(outcome.err.starts_with("runtime/loose.cpp: is in none")) << outcome.err;
}

}  // namespace
}  // namespace enginebench::test
