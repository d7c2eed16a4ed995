#include "runtime/host/topology.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

#include "backends/cpu/affinity.h"
#include "runtime/host/core_choice.h"
#include "runtime/host/pinning.h"
#include "tests/support/files.h"

namespace enginebench {
namespace {

using CoreIds = std::vector<int>;
using CoreParts = std::vector<CoreIds>;

Topology topology_from(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  Topology topology = load_topology();
  unsetenv(variable);
  return topology;
}

Topology synthetic_topology(const std::string& description) {
  return topology_from("HWLOC_SYNTHETIC", description);
}

// Linux numbers all physical cores first, so core 8 is the sibling of core 0.
Topology two_sockets_with_smt() {
  return synthetic_topology(
      "package:2 [numa] l3:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)");
}

struct CoreGroup {
  int cores;
  int siblings;
  int megahertz;
};

// A group is of one kind, and has a cache of its own. Siblings have neighbouring numbers.
Topology topology_of_kinds(const std::vector<CoreGroup>& groups) {
  const auto sets = [](int first, int count) {
    return fmt::format(R"(cpuset="{0:#x}" complete_cpuset="{0:#x}" nodeset="0x1" )"
                       R"(complete_nodeset="0x1")",
                       ((1U << count) - 1) << first);
  };
  std::string objects;
  std::string kinds;
  int id = 0;
  for (const auto [cores, siblings, megahertz] : groups) {
    kinds += fmt::format(
        R"(<cpukind cpuset="{:#x}"><info name="FrequencyMaxMHz" value="{}"/></cpukind>)",
        ((1U << (cores * siblings)) - 1) << id, megahertz);
    objects += fmt::format(R"(<object type="L2Cache" {} depth="2" cache_type="0">)",
                           sets(id, cores * siblings));
    for (int core = 0; core < cores; ++core) {
      objects += fmt::format(R"(<object type="Core" {}>)", sets(id, siblings));
      for (int sibling = 0; sibling < siblings; ++sibling, ++id)
        objects += fmt::format(R"(<object type="PU" os_index="{}" {}/>)", id, sets(id, 1));
      objects += "</object>";
    }
    objects += "</object>";
  }
  const test::TemporaryFolder folder;
  return topology_from(
      "HWLOC_XMLFILE",
      folder.write("machine.xml",
                   fmt::format(R"(<topology version="2.0"><object type="Machine" {0}>)"
                               R"(<object type="NUMANode" os_index="0" {0}/>{1}</object>{2})"
                               "</topology>\n",
                               sets(0, id), objects, kinds)));
}

TEST(Topology, OfThisHostHasEveryCoreOfTheMask) {
  CoreIds ids;
  for (const LogicalCore& core : load_topology()) ids.push_back(core.id);
  EXPECT_THAT(ids, testing::IsSupersetOf(cores_in_affinity_mask()));
  EXPECT_EQ(std::getenv("HWLOC_PLUGINS_PATH"), nullptr) << "mpirun would inherit it";
}

TEST(Topology, ThreadsTakePhysicalCoresFirstAndStayWithTheirCache) {
  const Topology host = two_sockets_with_smt();
  EXPECT_EQ(count_physical_cores(host), 8);
  EXPECT_EQ(cores_for_threads(host, 3), (CoreIds{0, 1, 2}));
  EXPECT_EQ(cores_for_threads(host, 8), (CoreIds{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(cores_for_threads(host, 10), (CoreIds{0, 1, 8, 9, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(cores_for_threads(host, 16),
            (CoreIds{0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15}));
  EXPECT_EQ(cores_for_threads(synthetic_topology("core:3 pu:4"), 7),
            (CoreIds{0, 4, 8, 1, 5, 9, 2}));
}

TEST(Topology, SocketsWithAlternatingNumbersAreKeptApart) {
  const Topology host = synthetic_topology("package:2 [numa] core:3 pu:1(indexes=0,2,4,1,3,5)");
  EXPECT_EQ(cores_for_threads(host, 6), (CoreIds{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(divide_cores(host, 2), (CoreParts{{0, 2, 4}, {1, 3, 5}}));
}

TEST(Topology, ReplicasGetWholeNodesCachesAndCores) {
  const Topology host = two_sockets_with_smt();
  EXPECT_EQ(divide_cores(host, 2),
            (CoreParts{{0, 8, 1, 9, 2, 10, 3, 11}, {4, 12, 5, 13, 6, 14, 7, 15}}));
  EXPECT_EQ(divide_cores(host, 4)[1], (CoreIds{2, 10, 3, 11}));
  EXPECT_EQ(divide_cores(host, 17), CoreParts(17));
  EXPECT_EQ(divide_cores(synthetic_topology("core:2 pu:4"), 2),
            (CoreParts{{0, 1, 2, 3}, {4, 5, 6, 7}}));
  EXPECT_EQ(divide_cores(synthetic_topology("package:2 [numa] core:5 pu:1"), 4),
            (CoreParts{{0, 1}, {2, 3}, {5, 6}, {7, 8}}))
      << "no part spans both nodes";
}

TEST(Topology, EfficiencyCoresComeAfterPerformanceCoresAndBeforeSiblings) {
  const Topology host = topology_of_kinds({{4, 1, 3000}, {2, 2, 5000}});
  EXPECT_EQ(count_performance_cores(host), 2);
  EXPECT_EQ(cores_for_threads(host, 2), (CoreIds{4, 6}));
  EXPECT_EQ(cores_for_threads(host, 6), (CoreIds{4, 6, 0, 1, 2, 3}));
  EXPECT_EQ(cores_for_threads(host, 7), (CoreIds{4, 6, 5, 0, 1, 2, 3}));
  EXPECT_EQ(divide_cores(host, 2), (CoreParts{{4, 5, 0, 1}, {6, 7, 2, 3}}));
  EXPECT_THAT(divide_cores(host, 8), testing::Each(testing::SizeIs(1)));
  EXPECT_EQ(count_performance_cores(restricted_to(host, CoreIds{0, 1, 2})), 3);
}

TEST(Topology, ASlightlyHigherBoostMakesNoKind) {
  const Topology host = topology_of_kinds({{2, 1, 5000}, {2, 1, 5200}, {2, 1, 3000}});
  EXPECT_EQ(count_performance_cores(host), 4);
  EXPECT_EQ(cores_for_threads(host, 3), (CoreIds{0, 1, 2}));
}

TEST(Topology, AMaskMayHoldOneSiblingAndCoresThatAreUnknown) {
  const Topology host = restricted_to(two_sockets_with_smt(), CoreIds{0, 4, 8, 9, 40});
  EXPECT_EQ(count_physical_cores(host), 4);
  EXPECT_EQ(cores_for_threads(host, 4), (CoreIds{0, 9, 4, 40}));
  EXPECT_EQ(cores_for_threads(restricted_to({}, CoreIds{2, 5}), 2), (CoreIds{2, 5}));
}

TEST(Pinning, IsOnlyForThreadsThatFillAHostOfOurOwn) {
  const Topology host = two_sockets_with_smt();
  EXPECT_EQ(why_threads_do_not_fit(host, 8), std::nullopt);
  EXPECT_EQ(why_threads_do_not_fit(host, 16), std::nullopt);
  EXPECT_EQ(why_threads_do_not_fit(host, 7), "the threads leave cores free");
  EXPECT_EQ(why_threads_do_not_fit(host, 17), "there are more threads than cores");
  EXPECT_EQ(sign_of_sharing({}), std::nullopt);
  EXPECT_EQ(sign_of_sharing({.has_quota = true}), "there is a CPU quota");
  EXPECT_EQ(sign_of_sharing({.is_container = true}), "a container may share its host");
  EXPECT_EQ(sign_of_sharing({.other_tasks = 1}), "other tasks are running");
}

TEST(Pinning, AClaimSeesOthersOnTheSameCoresWhileTheyLast) {
  const test::TemporaryFolder folder;
  const std::string file = folder.write("online", "0-7\n");
  {
    const CoreClaim first(CoreIds{0, 1, 200}, file);
    EXPECT_TRUE(first.is_alone());
    EXPECT_TRUE(CoreClaim(CoreIds{2, 3}, file).is_alone());
    EXPECT_FALSE(CoreClaim(CoreIds{2, 200}, file).is_alone());
    EXPECT_FALSE(CoreClaim(CoreIds{1}, file).is_alone());
  }
  EXPECT_TRUE(CoreClaim(CoreIds{0, 1}, file).is_alone());
  EXPECT_FALSE(CoreClaim(CoreIds{0}, folder.path("absent")).is_alone());
}

TEST(Pinning, ThreadsThatAPinnedOneStartsCanHaveAllCores) {
  const CoreIds all = cores_in_affinity_mask();
  if (all.size() < 2) GTEST_SKIP() << "it needs two cores";
  const auto cores_of_new_thread = [] {
    cpu_set_t mask{};
    std::thread([&] { sched_getaffinity(0, sizeof mask, &mask); }).join();
    return CPU_COUNT(&mask);
  };
  bind_process_to(all);
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(all[0], &one);
    sched_setaffinity(0, sizeof one, &one);
    EXPECT_EQ(cores_in_affinity_mask(), all);
    {
      const OnAllCores unpinned;
      EXPECT_EQ(cores_of_new_thread(), std::ssize(all));
    }
    EXPECT_EQ(cores_of_new_thread(), 1);
  }).join();
}

}  // namespace
}  // namespace enginebench
