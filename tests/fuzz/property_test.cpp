#include <gmock/gmock.h>

#include "core/random.h"
#include "tests/fuzz/mutation.h"
#include "tests/fuzz/parsers.h"

namespace enginebench::test {
namespace {

class AnyInput : public testing::TestWithParam<Parser> {
 protected:
  TemporaryFolder folder;
};

TEST_P(AnyInput, GivesAResultOrAnErrorOfOurs) {
  constexpr int kTrials = 600;
  const std::vector<std::string> examples = GetParam().examples();
  for (const std::string& example : examples)
    ASSERT_NO_THROW(GetParam().read(example, folder)) << example;
  int accepted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::string input = mutated(examples[trial % examples.size()], derive_key(1, trial));
    ASSERT_NO_THROW(accepted += GetParam().accepts(input, folder) ? 1 : 0)
        << testing::PrintToString(input);
  }
  // Or else the trials would show nothing of one of the two paths.
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kTrials);
}

INSTANTIATE_TEST_SUITE_P(Of, AnyInput, testing::ValuesIn(all_parsers()),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace

}  // namespace enginebench::test
