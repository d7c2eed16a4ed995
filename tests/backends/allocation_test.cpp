#include <dlfcn.h>
#include <gtest/gtest.h>

#include <atomic>

#include "backends/cpu/affinity.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/threads/placement.h"
#include "models/zoo/catalog.h"
#include "runtime/training/session.h"

namespace {

std::atomic<bool> counting{false};
std::atomic<int> allocations{0};

// oneDNN allocates inside its own calls, which is not ours to change.
bool is_in_onednn(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 &&
         std::string_view(info.dli_fname).find("libdnnl") != std::string_view::npos;
}

}  // namespace

void* operator new(size_t bytes) {
  if (counting && !is_in_onednn(__builtin_return_address(0))) ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
// AddressSanitizer has its own, whose memory the delete below must not get.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (counting && !is_in_onednn(__builtin_return_address(0))) ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace enginebench {
namespace {

template <typename Work>
int allocations_in(Work work) {
  allocations = 0;
  counting = true;
  work();
  counting = false;
  return allocations;
}

TEST(Allocation, TheCounterSeesOne) {
  EXPECT_EQ(allocations_in([] { const std::vector<int> values(100); }), 1);
}

// A worker that starts late does this during a step, and so does a caller on a worker's core.
TEST(Allocation, ConfiningAThreadMakesNone) {
  const std::vector<int> cores = cores_in_affinity_mask();
  EXPECT_EQ(allocations_in([&] { cpu::confine(pthread_self(), cores); }), 0);
}

TEST(Allocation, AReplayedStepMakesNone) {
  for (const ConvKernels kernels :
       {ConvKernels::automatic, ConvKernels::direct, ConvKernels::onednn}) {
    if (kernels == ConvKernels::onednn && !can_use_onednn(choose_isa({}))) continue;
    const auto backend = make_cpu_backend({choose_isa({}), 2, kernels});
    for (const char* name :
         {"mnist_mlp", "boston_mlp", "donkey_categorical", "inception3", "resnet50"}) {
      const auto kinds = [](int64_t batch) {
        return std::vector{StepKind{Mode::train, batch, DType::u8}};
      };
      ZooOptions options;
      if (make_model(name).model.input_shape().size() == 3) options.image_size = {80, 80};
      ModelSpec spec = make_model(name, options);
      spec.recipe.batch_size = 9;
      Session session(*backend, spec, {kinds});
      const CompiledStep& step = session.main_step();
      session.start_training(step);
      session.finish_training(step);
      const auto replay = [&] {
        step.executable->input(0);
        session.start_training(step);
        session.finish_training(step);
      };
      EXPECT_EQ(allocations_in(replay), 0) << name;
      step.executable->start_profiling();
      EXPECT_EQ(allocations_in(replay), 0) << name;
    }
  }
}

}  // namespace
}  // namespace enginebench
