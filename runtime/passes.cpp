#include "runtime/passes.h"

#include <algorithm>
#include <cmath>

#include "core/stopwatch.h"
#include "runtime/accuracy.h"
#include "runtime/stop_signal.h"

namespace enginebench {
namespace {

// How a pass is cut into steps.
struct Cuts {
  StepKind kind_from(int64_t first) const {
    const int64_t within = first % batch;
    const int64_t whole = std::min(batch, examples.count() - (first - within));
    StepKind kind{mode, std::min(slice, whole - within), examples.input_type()};
    if (mode == Mode::train && kind.batch < whole) {
      kind.whole_batch = whole;
      kind.place = {within == 0, within + kind.batch == whole};
    }
    return kind;
  }

  Mode mode;
  const Examples& examples;
  int64_t batch;
  int64_t slice;
};

// Calls start(step, first example) and then finish(step, first example, kind) for each step. The
// next is fed in between, while a GPU is busy. Returns the seconds in which feeding kept the device
// idle.
template <typename Start, typename Finish>
double for_each_step(const Session& session, const Cuts& cuts, int64_t first,
                     const Progress& progress, Start start, Finish finish) {
  double waited = 0;
  // How long a step goes on once it has been started, to judge by the first, which is left alone.
  std::optional<double> busy;
  const auto feed = [&](int64_t from, double hidden) {
    if (from >= cuts.examples.count()) return;
    const Stopwatch watch;
    const StepKind kind = cuts.kind_from(from);
    cuts.examples.fill(*session.step(kind).executable, from, kind.batch,
                       cuts.mode != Mode::predict);
    waited += std::max(watch.seconds() - hidden, 0.0);
  };
  feed(first, 0);
  while (first < cuts.examples.count()) {
    const StepKind kind = cuts.kind_from(first);
    if (kind.place.is_first && stop_requested()) break;
    const CompiledStep& step = session.step(kind);
    start(step, first);
    if (busy) feed(first + kind.batch, *busy);
    const Stopwatch watch;
    finish(step, first, kind);
    first += kind.batch;
    if (!busy) {
      busy = watch.seconds();
      feed(first, 0);
    }
    if (progress) progress(first);
  }
  return waited;
}

void start_inference(const CompiledStep& step, int64_t /*first*/) { step.executable->run({}); }

double share(int64_t count, const Examples& examples) {
  return static_cast<double>(count) / static_cast<double>(examples.count());
}

}  // namespace

std::vector<StepKind> steps_of_pass(Mode mode, const Examples& examples, int64_t batch,
                                    int64_t slice) {
  const Cuts cuts{mode, examples, batch, slice};
  std::vector<StepKind> kinds;
  for (const int64_t start : {int64_t{0}, examples.count() / batch * batch}) {
    const int64_t whole = std::min(batch, examples.count() - start);
    // The last slice comes first, as it alone uses every variable.
    for (const int64_t within : {(whole - 1) / slice * slice, int64_t{0}, slice}) {
      if (whole == 0 || within >= whole) continue;
      const StepKind kind = cuts.kind_from(start + within);
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
  }
  return kinds;
}

double train_pass(Session& session, const Examples& examples, int64_t slice, PassState& state,
                  const Progress& progress) {
  return for_each_step(
      session, {Mode::train, examples, session.batch(), slice}, state.examples_done, progress,
      [&](const CompiledStep& step, int64_t first) {
        session.start_training(step, first % session.batch());
      },
      [&](const CompiledStep& step, int64_t first, const StepKind& kind) {
        state.loss +=
            session.finish_training(step) * share(std::max(kind.whole_batch, kind.batch), examples);
        state.examples_done = first + kind.batch;
      });
}

Score evaluate(const Session& session, const Examples& examples, const Progress& progress,
               int64_t slice) {
  const bool classifies = session.model().classifies();
  double loss = 0;
  double hits = 0;
  const double waited = for_each_step(
      session, {Mode::evaluate, examples, session.batch(), slice}, 0, progress, start_inference,
      [&](const CompiledStep& step, int64_t first, const StepKind& kind) {
        const int64_t count = kind.batch;
        loss += step.loss() * share(count, examples);
        if (!classifies) return;
        hits += top_k_accuracy(step, examples.labels(first, count), 1) * static_cast<double>(count);
      });
  if (!std::isfinite(loss)) {
    throw Error(ExitCode::diverged,
                "the loss on the evaluation data is not finite: the weights have diverged, or the "
                "data needs scaling to about 1");
  }
  if (!classifies) return {loss, {}, waited};
  return {loss, hits / static_cast<double>(examples.count()), waited};
}

std::vector<float> predict(const Session& session, const Examples& examples,
                           const Progress& progress) {
  const int64_t row_size = session.model().output_width();
  std::vector<float> rows(examples.count() * row_size);
  for_each_step(session, {Mode::predict, examples, session.batch(), INT64_MAX}, 0, progress,
                start_inference,
                [&](const CompiledStep& step, int64_t first, const StepKind& kind) {
                  const int64_t count = kind.batch;
                  float* corner = &rows[first * row_size];
                  for (const int output : step.prediction_outputs) {
                    const std::span<const float> head = step.executable->output(output);
                    const int64_t width = std::ssize(head) / count;
                    for (int64_t n = 0; n < count; ++n) {
                      std::copy_n(&head[n * width], width, corner + n * row_size);
                    }
                    corner += width;
                  }
                });
  return rows;
}

}  // namespace enginebench
