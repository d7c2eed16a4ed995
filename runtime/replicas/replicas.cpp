#include "runtime/replicas/replicas.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/median.h"
#include "runtime/host/stop_signal.h"

namespace enginebench {

double Replicas::sum(double own) const {
  const std::vector<double> all = gather(own);
  return std::accumulate(all.begin(), all.end(), 0.0);
}

void Replicas::require_same(const std::map<std::string, std::string>& settings,
                            std::string_view remedy) const {
  using Text = std::array<char, Group::kMostGatheredBytes>;
  auto next = settings.begin();
  for (bool goes_on = group_ != nullptr; goes_on;) {
    Text own{};
    goes_on = next != settings.end();
    if (goes_on) {
      fmt::format("{}={}", next->first, next->second).copy(own.data(), own.size() - 1);
      ++next;
    }
    const std::vector<Text> all = group_->gather(own);
    const auto other = std::ranges::find_if(all, [&](const Text& text) { return text != all[0]; });
    if (other == all.end()) continue;
    // The lists are sorted, so of two names the later is in a list that lacks the earlier.
    std::array<std::string, 2> texts{all[0].data(), other->data()};
    const auto name = [&](size_t side) { return texts[side].substr(0, texts[side].find('=')); };
    if (name(0) != name(1)) {
      const size_t lacking = name(0).empty() || (!name(1).empty() && name(0) > name(1)) ? 0 : 1;
      texts[lacking] = "no " + name(1 - lacking);
    }
    throw bad_input("rank 0 has {}, and rank {} has {}; {}", texts[0], other - all.begin(),
                    texts[1], remedy);
  }
}

Replicas::Losses Replicas::end_step(float loss, double exchange_seconds) {
  if (group_ == nullptr) return {loss, loss};
  const double busy = clock_.seconds() - exchange_seconds;
  ++steps_;
  struct Note {
    float loss;
    int signal;
  };
  const std::vector<Note> notes = group_->gather(Note{loss, received_stop_signal()});
  Losses losses{0, notes[0].loss};
  for (const Note& note : notes) {
    losses.sum += note.loss;
    if (note.signal != 0) agree_to_stop(note.signal);
  }
  times_.busy += busy;
  times_.exchange += clock_.seconds() - busy;
  resume_clock();
  return losses;
}

void Replicas::restart_clock() {
  times_ = {};
  steps_ = 0;
  resume_clock();
}

StepCosts Replicas::step_costs() const {
  constexpr double kLateness = 1.1;
  const auto steps = static_cast<double>(std::max<int64_t>(steps_, 1));
  const std::vector<Times> all = gather(times_);
  StepCosts costs;
  for (const Times& times : all) costs.busy_seconds.push_back(times.busy / steps);
  // The others' exchanges include their waiting for this one.
  const auto slowest = std::ranges::max_element(all, {}, &Times::busy) - all.begin();
  costs.exchange_seconds = all[slowest].exchange / steps;
  std::vector<double> others = costs.busy_seconds;
  others.erase(others.begin() + slowest);
  if (!others.empty() && costs.busy_seconds[slowest] > kLateness * median(others))
    costs.straggler = slowest;
  return costs;
}

}  // namespace enginebench
