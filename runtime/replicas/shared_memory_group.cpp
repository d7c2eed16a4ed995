// Values travel in chunks through a ring of slots for each rank. A chunk has three phases: its
// sources post it, its summers add it up, and its readers copy the result.
#include "runtime/replicas/shared_memory_group.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "core/graph/tensor_type.h"

namespace enginebench {
namespace {

constexpr int64_t kSlots = 16;
constexpr size_t kChunkFloats = size_t{1} << 16;

enum Phase { posted, summed, copied, phase_count };

// Only its own rank writes it. Zero bytes are its first state.
struct Mailbox {
  alignas(128) std::atomic<int64_t> chunks[phase_count];
  alignas(128) std::atomic<int64_t> gatherings;
  alignas(128) std::atomic<int64_t> heartbeats;
  // A rank can be one gathering ahead of the slowest.
  alignas(128) std::byte notes[2][Group::kMostGatheredBytes];
  alignas(128) float slots[kSlots][kChunkFloats];
};

class SharedMemoryGroup final : public Group {
 public:
  SharedMemoryGroup(std::byte* memory, int rank, int size, double timeout_seconds)
      : Group(rank, size, timeout_seconds),
        boxes_(reinterpret_cast<Mailbox*>(memory), size),
        own_(boxes_[rank]) {}

  void all_gather(std::span<const std::byte> own, std::byte* all) override {
    const int64_t number = own_.gatherings + 1;
    std::ranges::copy(own, own_.notes[number % 2]);
    own_.gatherings = number;
    for (const Mailbox& box : boxes_) {
      wait_until([&] { return box.gatherings >= number; });
      all = std::copy_n(box.notes[number % 2], own.size(), all);
    }
  }

  void start(Collective kind, std::span<float> values, int owner) override {
    for (size_t first = 0; first < values.size(); first += kChunkFloats)
      queue_.push_back(
          {kind, owner, values.subspan(first, std::min(kChunkFloats, values.size() - first))});
  }

  bool advance() override {
    const int64_t end = first_ + std::ssize(queue_);
    for (bool moved = true; moved;) {
      moved = false;
      for (const Phase phase : {copied, summed, posted}) {
        const int64_t number = own_.chunks[phase];
        // A slot is free once everyone has finished with the chunk that it held.
        const int64_t limit = phase == posted ? std::min(end, all_reached(copied) + kSlots)
                                              : all_reached(static_cast<Phase>(phase - 1));
        if (number >= limit) continue;
        take(phase, queue_[number - first_], number % kSlots);
        own_.chunks[phase] = number + 1;
        moved = true;
      }
    }
    if (own_.chunks[copied] < end) return false;
    first_ = end;
    queue_.clear();
    return true;
  }

 private:
  struct Chunk {
    Collective kind;
    int owner;
    std::span<float> values;
  };

  int64_t all_reached(Phase phase) const {
    int64_t least = INT64_MAX;
    for (const Mailbox& box : boxes_) least = std::min<int64_t>(least, box.chunks[phase]);
    return least;
  }

  // The part of a chunk whose result that rank makes.
  std::pair<size_t, size_t> part_of(const Chunk& chunk, int maker) const {
    const size_t count = chunk.values.size();
    if (chunk.kind != Collective::all_reduce) return {0, maker == chunk.owner ? count : 0};
    const auto share =
        static_cast<size_t>(round_up(ceil_div(std::ssize(chunk.values), size()), 16));
    return {std::min(share * maker, count), std::min(share * (maker + 1), count)};
  }

  void take(Phase phase, const Chunk& chunk, int64_t slot) {
    float* values = chunk.values.data();
    float* outgoing = own_.slots[slot];
    const auto [first, end] = part_of(chunk, rank());
    const bool sums = chunk.kind != Collective::broadcast;
    const bool spreads = chunk.kind != Collective::reduce;
    if (phase == posted && sums) {
      std::copy(values, values + first, outgoing);
      std::copy(values + end, values + chunk.values.size(), outgoing + end);
    }
    for (int other = 0; other < size(); ++other) {
      if (other == rank()) continue;
      const float* incoming = boxes_[other].slots[slot];
      if (phase == summed && sums) {
        for (size_t i = first; i < end; ++i) values[i] += incoming[i];
      } else if (phase == copied && spreads) {
        const auto [from, to] = part_of(chunk, other);
        std::copy(incoming + from, incoming + to, values + from);
      }
    }
    if (phase == summed && spreads) std::copy(values + first, values + end, outgoing + first);
  }

  void attend() override { own_.heartbeats.fetch_add(1, std::memory_order_relaxed); }
  void begin_roll_call() override {
    for (const Mailbox& box : boxes_) heartbeats_.push_back(box.heartbeats);
  }
  std::vector<int> absent_ranks() override {
    std::vector<int> absent;
    for (int other = 0; other < size(); ++other) {
      if (boxes_[other].heartbeats == heartbeats_[other]) absent.push_back(other);
    }
    return absent;
  }
  void end_job(ExitCode /*code*/) override {}  // the supervisor sees this rank exit

  std::span<Mailbox> boxes_;
  Mailbox& own_;
  std::vector<Chunk> queue_;
  int64_t first_ = 0;  // the number of the queue's first chunk
  std::vector<int64_t> heartbeats_;
};

}  // namespace

std::byte* map_group_memory(int size) {
  void* memory = mmap(nullptr, size * sizeof(Mailbox), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw unavailable("the system refused memory for {} replicas; lower --num_gpus", size);
  return static_cast<std::byte*>(memory);
}

std::unique_ptr<Group> join_shared_memory_group(std::byte* memory, int rank, int size,
                                                double timeout_seconds) {
  return std::make_unique<SharedMemoryGroup>(memory, rank, size, timeout_seconds);
}

}  // namespace enginebench
