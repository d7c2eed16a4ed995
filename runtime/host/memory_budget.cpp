#include "runtime/host/memory_budget.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/host/resources.h"

namespace enginebench {
namespace {

[[noreturn]] void refuse_batch(const std::string& cause, int64_t batch, int64_t room,
                               const MemoryBudget::Need& need, std::string_view last_resort) {
  int64_t fits = 0;
  for (int64_t too_large = batch; too_large - fits > 1;) {
    const int64_t middle = (fits + too_large) / 2;
    (need(middle, room) <= room ? fits : too_large) = middle;
  }
  if (fits == 0) throw unavailable("{}; not even a batch of 1 fits, so {}", cause, last_resort);
  throw unavailable("{0}; the largest batch that fits is {1}: use --batch_size={1}", cause, fits);
}

}  // namespace

int64_t MemoryBudget::free_beside(int64_t held) const {
  return share_ ? std::clamp<int64_t>(*share_ - held, 0, free_memory()) : free_memory();
}

MemoryBudget::Room MemoryBudget::room() const {
  const int64_t held = resident_memory();
  const int64_t free = free_beside(held);
  if (limit_ && *limit_ - held < free) return {held, *limit_ - held, true, share_.has_value()};
  return {held, free, false, share_.has_value()};
}

std::string MemoryBudget::Room::shortfall(const std::string& what, int64_t bytes) const {
  return fmt::format("{} needs at least {} of memory, and {} {}{}", what,
                     format_bytes(held + bytes),
                     set_by_flag ? "--memory_limit allows" : "this host has room for",
                     format_bytes(held + free), is_share ? " for each replica" : "");
}

int64_t MemoryBudget::sure_room() const {
  const Room left = room();
  return left.free - (left.set_by_flag ? int64_t{1} << 19 : left.free / 50);
}

int64_t MemoryBudget::spare_beside(int64_t peak) const {
  constexpr int64_t kMargin = int64_t{16} << 20;
  const int64_t held = resident_memory();
  peak = std::max(peak, held);
  const int64_t half_of_free = (free_beside(held) - (peak - held)) / 2;
  return std::max<int64_t>(std::min(half_of_free, limit_.value_or(INT64_MAX) - peak - kMargin), 0);
}

void MemoryBudget::require(int64_t bytes, const std::string& what) const {
  const Room left = room();
  if (bytes <= left.free) return;
  throw unavailable("{}; {} or use less data", left.shortfall(what, bytes),
                    left.set_by_flag ? "raise it" : "free some");
}

int64_t MemoryBudget::require_batch(const std::string& model, int64_t batch,
                                    const Need& need) const {
  const Room left = room();
  const int64_t bytes = need(batch, left.free);
  if (bytes <= left.free) return left.held + bytes;

  // The batch that we name must still fit at the next start, when a little less may be free.
  const int64_t safe = sure_room();
  refuse_batch(left.shortfall(fmt::format("{} at batch {}", model, batch), bytes), batch, safe,
               need, "allow more memory");
}

int64_t require_gpu_batch(const GpuInfo& gpu, const std::string& model, int64_t batch,
                          const MemoryBudget::Need& need) {
  const int64_t bytes = need(batch, gpu.usable_bytes);
  if (bytes <= gpu.usable_bytes) return bytes;
  refuse_batch(
      fmt::format(
          "{} at batch {} needs at least {} of GPU memory, and the {} has room for {} of its {}",
          model, batch, format_bytes(bytes), gpu.name, format_bytes(gpu.usable_bytes),
          format_bytes(gpu.memory_bytes)),
      batch, gpu.usable_bytes - gpu.usable_bytes / 50, need,
      "end the other programs that nvidia-smi lists, or use --device=cpu");
}

}  // namespace enginebench
