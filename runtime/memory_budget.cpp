#include "runtime/memory_budget.h"

#include "core/error.h"
#include "runtime/host/resources.h"

namespace enginebench {

MemoryBudget::Room MemoryBudget::room() const {
  const int64_t held = resident_memory();
  const int64_t free = free_memory();
  if (limit_ && *limit_ - held < free) return {held, *limit_ - held, true};
  return {held, free, false};
}

std::string MemoryBudget::Room::shortfall(const std::string& what, int64_t bytes) const {
  return fmt::format("{} needs at least {} of memory, and {} {}", what, format_bytes(held + bytes),
                     set_by_flag ? "--memory_limit allows" : "this host has room for",
                     format_bytes(held + free));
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
  const int64_t safe = left.free - (left.set_by_flag ? int64_t{1} << 19 : left.free / 50);
  int64_t fits = 0;
  for (int64_t too_large = batch; too_large - fits > 1;) {
    const int64_t middle = (fits + too_large) / 2;
    (need(middle, safe) <= safe ? fits : too_large) = middle;
  }
  const std::string cause = left.shortfall(fmt::format("{} at batch {}", model, batch), bytes);
  if (fits == 0) throw unavailable("{}; not even a batch of 1 fits, so allow more memory", cause);
  throw unavailable("{0}; the largest batch that fits is {1}: use --batch_size={1}", cause, fits);
}

}  // namespace enginebench
