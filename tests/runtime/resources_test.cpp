#include "runtime/host/resources.h"

#include "runtime/host/memory_budget.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace enginebench {
namespace {

TEST(Resources, FindTheTightestLimitOnTheWayUpInCgroupVersion2) {
  const test::TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/pod/job\n");
  root.write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable:     800 kB\n");
  root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pod/job/memory.max", "max\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  EXPECT_EQ(free_memory(root.path()), 800 * 1024);

  root.write("sys/fs/cgroup/pod/cpu.max", "765000 100000\n");
  root.write("sys/fs/cgroup/pod/memory.max", "5000\n");
  root.write("sys/fs/cgroup/pod/memory.current", "4000\n");
  root.write("sys/fs/cgroup/pod/memory.stat", "anon 3700\ninactive_file 200\nactive_file 100\n");
  EXPECT_EQ(cpu_quota(root.path()), 7.65);
  EXPECT_EQ(free_memory(root.path()), 1300);
}

TEST(Resources, CountMemoryHighAsALimit) {
  const test::TemporaryFolder root;
  root.write("proc/self/cgroup", "0::/slice/job\n");
  root.write("proc/meminfo", "MemAvailable: 800 kB\n");
  root.write("sys/fs/cgroup/slice/memory.current", "3000\n");
  root.write("sys/fs/cgroup/slice/memory.stat", "inactive_file 1000\n");
  const auto free_with = [&](const char* max, const char* high) {
    root.write("sys/fs/cgroup/slice/memory.max", max);
    root.write("sys/fs/cgroup/slice/memory.high", high);
    return free_memory(root.path());
  };
  EXPECT_EQ(free_with("max", "max"), 800 * 1024);
  EXPECT_EQ(free_with("max", "6000"), 4000);
  EXPECT_EQ(free_with("9000", "6000"), 4000);
  EXPECT_EQ(free_with("5000", "6000"), 3000);
  EXPECT_EQ(free_with("max", "1500"), 0) << "a group can be above it";
}

TEST(Resources, ReadAContainersOwnRootInCgroupVersion1) {
  const test::TemporaryFolder root;
  root.write("proc/self/cgroup", "5:memory:/docker/1\n4:cpuset:/\n3:cpu,cpuacct:/docker/1\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(cpu_quota(root.path()), 1.5);
  EXPECT_EQ(free_memory(root.path()), 6000);
}

TEST(MemoryBudget, NamesTheLargestBatchThatFits) {
  constexpr int64_t kExample = int64_t{20} << 20;
  const MemoryBudget budget(resident_memory() + 5 * kExample + kExample / 2);
  const auto need = [](int64_t batch, int64_t /*room*/) { return batch * kExample; };
  EXPECT_GT(budget.require_batch("net", 5, need), 5 * kExample);
  EXPECT_THAT([&] { budget.require_batch("net", 1000, need); },
              test::fails_with("the largest batch that fits is 5:", ExitCode::unavailable));
  EXPECT_THAT([&] { MemoryBudget(1).require_batch("net", 2, need); },
              test::fails_with("not even a batch of 1", ExitCode::unavailable));
}

}  // namespace
}  // namespace enginebench
