#include "backends/cpu/threads/team.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfloat>
#include <csignal>

#include "backends/cpu/affinity.h"
#include "backends/cpu/threads/placement.h"
#include "tests/support/skips.h"

namespace enginebench::cpu {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr double kLongStage = 1e9;

// Calls visit(thread) once on each thread, as no task ends before all have begun.
void on_every_thread(
    Team& team, int threads, const std::function<void(int)>& visit,
    const std::function<void()>& afterwards = [] {}) {
  std::atomic<int> begun = 0;
  const Stage stage{0, threads,
                    [&](const Task& task) {
                      for (++begun; begun < threads;) sched_yield();
                      visit(task.thread);
                    },
                    kLongStage};
  Team::Plan plan(team, {&stage, 1}, Overlap::none);
  plan.run({});
  afterwards();
}

std::vector<int> own_cores() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

TEST(Team, RunsEachTaskOnceAndAfterThoseItDependsOn) {
  constexpr int kRounds = 300;
  const Buffer chains[] = {{.block = {64}, .offset = 0}, {.block = {64}, .offset = 64}};
  std::vector<std::vector<int>> runs(24);
  std::atomic<int> too_early = 0;
  std::vector<Stage> stages;
  stages.reserve(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    runs[i].resize(1 + i * 7 % 23);
    const auto run = [&, i](const Task& task) {
      const int round = ++runs[i][task.index];
      if (i >= 2 && std::ranges::min(runs[i - 2]) != round) ++too_early;
    };
    stages.push_back({i, std::ssize(runs[i]), run, static_cast<double>(i % 5) * 9e3, i % 3 == 0});
    stages.back().writes = {&chains[i % 2]};
  }
  Team team({.threads = 5});
  Team::Plan together(team, stages, Overlap::independent_stages);
  Team::Plan in_order(team, stages, Overlap::none);
  for (int round = 0; round < kRounds; ++round) (round % 3 == 0 ? in_order : together).run({});
  EXPECT_THAT(runs, Each(Each(kRounds)));
  EXPECT_EQ(too_early, 0);
}

// Neither task can end before the other has begun.
TEST(Team, RunsIndependentStagesTogether) {
  std::atomic<int> begun = 0;
  std::atomic<int> threads_seen = 0;
  const auto meet = [&](const Task& task) {
    if (task.index > 0) return;
    for (++begun; begun < 2;) sched_yield();
    threads_seen |= 1 << task.thread;
  };
  const std::vector<Stage> stages(2, {0, 2, meet, kLongStage});
  Team team({.threads = 2});
  Team::Plan(team, stages, Overlap::independent_stages).run({});
  EXPECT_EQ(threads_seen, 3);
}

std::atomic<bool> is_held = false;

TEST(Team, DoesNotWaitForAWorkerThatDoesNotRun) {
  const auto usual = std::signal(SIGUSR1, [](int) {
    for (is_held = true; is_held;) usleep(100);
  });
  std::vector<int> threads(16, -1);
  const Stage stage{0, 16, [&](const Task& task) { threads[task.index] = task.thread; },
                    kLongStage};
  Team team({.threads = 2});
  Team::Plan plan(team, {&stage, 1}, Overlap::none);
  pthread_t worker{};
  on_every_thread(
      team, 2,
      [&](int thread) {
        if (thread == 1) worker = pthread_self();
      },
      [&] {
        pthread_kill(worker, SIGUSR1);
        while (!is_held) sched_yield();
        plan.run({});
        is_held = false;
      });
  EXPECT_THAT(threads, Each(0));
  std::signal(SIGUSR1, usual);
}

TEST(Team, KeepsExchangesOnTheCallersThread) {
  std::vector<std::thread::id> threads;
  const Buffer data{.block = {64}};
  std::vector<Stage> stages;
  for (int i = 0; i < 50; ++i) {
    stages.push_back({0, 8, [](const Task&) { sched_yield(); }, kLongStage});
    stages.push_back({0, 1, [&](const Task&) { threads.push_back(std::this_thread::get_id()); }});
    stages.back().is_exchange = true;
  }
  for (Stage& stage : stages) stage.writes = {&data};
  Team team({.threads = 4});
  Team::Plan plan(team, stages, Overlap::independent_stages);
  plan.run({});
  EXPECT_EQ(threads, std::vector(50, std::this_thread::get_id()));
  EXPECT_GT(plan.exchange_seconds(), 0);
}

TEST(Team, PassesOnAWorkersErrorAndCanRunAgain) {
  Team team({.threads = 2});
  std::atomic<int> begun = 0;
  const Stage stage{0, 2,
                    [&](const Task& task) {
                      for (++begun; begun < 2;) sched_yield();
                      if (task.thread == 1 && task.step.step == 0) throw std::range_error("task");
                    },
                    kLongStage};
  Team::Plan plan(team, {&stage, 1}, Overlap::none);
  EXPECT_THROW(plan.run({}), std::range_error);
  plan.run({.step = 1});
  EXPECT_EQ(begun, 4);
}

TEST(Team, FlushesDenormalsOnEveryThread) {
  SKIP_UNLESS_FLUSHING_DENORMALS();
  Team team({.threads = 3});
  std::vector<float> halves(3, 1);
  const volatile float smallest = FLT_MIN;
  on_every_thread(team, 3, [&](int thread) { halves[thread] = smallest / 2; });
  EXPECT_THAT(halves, Each(0.0F));
}

TEST(Team, HasWorkersAgainInTheChildOfAFork) {
#ifndef __x86_64__
  GTEST_SKIP() << "qemu cannot start threads in the child of a process that has some";
#endif
  Team team({.threads = 2});
  int status = -1;
  const auto nothing = [](int) {};
  on_every_thread(team, 2, nothing, [&] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      on_every_thread(team, 2, nothing);
      std::_Exit(0);
    }
    waitpid(child, &status, 0);
  });
  EXPECT_EQ(status, 0);
}

TEST(Team, PinsWorkersOrGivesThemTheWholeMask) {
  const std::vector<int> cores = cores_in_affinity_mask();
  if (cores.size() < 2) GTEST_SKIP() << "it needs two cores";
  const std::vector<int> before = own_cores();
  const auto masks_with = [](std::vector<int> pinned) {
    Team team({.threads = 2, .pinned_cores = std::move(pinned)});
    std::vector<std::vector<int>> masks(2);
    on_every_thread(team, 2, [&](int thread) { masks[thread] = own_cores(); });
    return masks;
  };
  EXPECT_EQ(masks_with({})[1], cores);
  EXPECT_EQ(own_cores(), before);

  // The caller makes way if it is on a worker's core.
  confine(pthread_self(), std::vector{cores[0]});
  EXPECT_THAT(masks_with({cores[1], cores[0]}),
              ElementsAre(ElementsAre(cores[1]), ElementsAre(cores[0])));
  EXPECT_THAT(own_cores(), ElementsAre(cores[0]));
  confine(pthread_self(), before);
}

TEST(FirstTouch, DividesTheLargestTensorOfEachPlaceAmongTheThreads) {
  const auto pages = [](int64_t first, int64_t count) {
    return Range{first * kPageBytes, count * kPageBytes};
  };
  EXPECT_THAT(page_users({pages(0, 4), pages(0, 2), pages(5, 2)}, 2),
              ElementsAre(0, 0, 1, 1, -1, 0, 1));
}

TEST(FirstTouch, ReachesEveryPageOfTheTensors) {
  constexpr int64_t kPages = 2048;
  std::vector<std::byte> arena((kPages + 1) * kPageBytes, std::byte{1});
  const int core = cores_in_affinity_mask()[0];
  touch_first(arena.data(), {{0, kPages * kPageBytes}}, std::vector{core, core});
  int64_t touched = 0;
  for (int64_t page = 0; page <= kPages; ++page)
    touched += arena[page * kPageBytes] == std::byte{} ? 1 : 0;
  EXPECT_EQ(touched, kPages);
}

// The pauses that the same report leads to, when it comes that many times.
std::vector<double> pauses_after(const Contention::Report& report, int others, int times = 40) {
  Contention contention;
  std::vector<double> pauses(times);
  std::ranges::generate(pauses, [&] { return contention.pause_after(report, others); });
  return pauses;
}

TEST(Contention, AWorkerStandsBackOnlyIfItDoesMoreHarmThanWork) {
  // A rare interruption, and long tails that are not for lack of a core.
  EXPECT_THAT(pauses_after({.elapsed = 0.01, .lost = 3e-4, .working = 0.005, .delay = 0.004}, 63),
              Each(0));
  // Half a core, in stages so long that the others have work meanwhile.
  EXPECT_THAT(pauses_after({.elapsed = 0.04, .lost = 0.02, .working = 0.04, .delay = 0.002}, 1),
              Each(0));
  // The same holds up a larger team more than it helps.
  EXPECT_GT(pauses_after({.elapsed = 0.04, .lost = 0.02, .working = 0.04, .delay = 0.002}, 15)[0],
            0);
  // Half a core in short stages. Tries get rare, but never end.
  const auto pauses =
      pauses_after({.elapsed = 0.006, .lost = 0.003, .working = 0.006, .delay = 0.003}, 1);
  EXPECT_GT(pauses.front(), 0);
  EXPECT_GT(pauses.back(), 50 * pauses.front());
  EXPECT_LT(pauses.back(), 1);
}

}  // namespace
}  // namespace enginebench::cpu
