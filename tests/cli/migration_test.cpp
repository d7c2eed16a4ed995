// Checkpoints of format 1 become format 2, and need no more flags than those do.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "runtime/training/checkpoint_migration.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

TEST(Migration, ABareResumeGoesOnAsTheReleaseDidAndKeepsItsNames) {
  const std::string release = SOURCE_DIR "/tests/fixtures/v0.1.0/";
  for (const auto& [name, data, epochs] :
       {std::tuple<std::string, std::string, int>{"houses", "houses.npz", 4},
        {"photos", "photos", 2},
        {"pilot", "tub", 2}}) {
    SCOPED_TRACE(name);
    const TemporaryFolder folder;
    const std::string path = folder.path(name + ".safetensors");
    std::filesystem::copy(release + name + ".safetensors.gz", path + ".gz");
    ASSERT_EQ(Process({"gunzip", path + ".gz"}).finish().exit_code, 0);
    const SafetensorsFile before(path);
    ASSERT_EQ(before.metadata().at("format_version"), "1");

    const auto result = run_json({"train", "--resume", "--save=" + path,
                                  fmt::format("--data_dir={}{}", release, data),
                                  "--epochs=" + std::to_string(epochs), "--device=cpu"});
    const auto expected =
        nlohmann::json::parse(read_file(fmt::format("{}results/resume_{}.json", release, name)));
    EXPECT_NEAR(result.at("epochs").back().at("loss"), expected.at("epochs").back().at("loss"),
                2e-5);

    const SafetensorsFile after(path);
    EXPECT_EQ(after.metadata().at("format_version"), "2");
    for (const auto& [key, value] : before.metadata())
      EXPECT_TRUE(after.metadata().contains(key)) << key;
    for (const auto& [tensor, entry] : before.entries())
      EXPECT_EQ(after.entries().at(tensor).shape, entry.shape);
  }
}

TEST(Migration, ALibrarysNetworkIsNotTakenForTheZoosOfThatName) {
  const Metadata migrated = migrate_format_1(
      {{"model", "boston_mlp"}, {"settings", R"({"batch_size":32})"}, {"epochs", "3"}});
  EXPECT_FALSE(migrated.contains("graph"));
  EXPECT_EQ(nlohmann::json::parse(migrated.at("training")).at("progress").at("epochs_done"), 3);
}

}  // namespace
}  // namespace enginebench::test
