#include "runtime/passes.h"

#include <algorithm>
#include <cmath>

#include "runtime/accuracy.h"
#include "runtime/stop_signal.h"

namespace enginebench {
namespace {

// Calls start(step) and then finish(step, first example, count) for each batch. The next batch is
// fed in between, while a GPU is busy.
template <typename Start, typename Finish>
void for_each_batch(const Session& session, Mode mode, const Examples& examples,
                    const Progress& progress, Start start, Finish finish) {
  const auto count_from = [&](int64_t first) {
    return std::min(session.batch(), examples.count() - first);
  };
  const auto feed = [&](int64_t first) -> const CompiledStep* {
    if (first >= examples.count()) return nullptr;
    const CompiledStep& step = session.step({mode, count_from(first), examples.input_type()});
    examples.fill(*step.executable, first, count_from(first), mode != Mode::predict);
    return &step;
  };
  const CompiledStep* next = feed(0);
  for (int64_t first = 0; next != nullptr && !stop_requested(); first += session.batch()) {
    const CompiledStep& step = *next;
    start(step);
    next = feed(first + session.batch());
    finish(step, first, count_from(first));
    if (progress) progress(first + count_from(first));
  }
}

void start_inference(const CompiledStep& step) { step.executable->run({}); }

double share(int64_t count, const Examples& examples) {
  return static_cast<double>(count) / static_cast<double>(examples.count());
}

}  // namespace

std::vector<StepKind> steps_of_pass(Mode mode, const Examples& examples, int64_t batch) {
  std::vector<StepKind> kinds;
  if (examples.count() >= batch) kinds.push_back({mode, batch, examples.input_type()});
  if (const int64_t rest = examples.count() % batch; rest > 0) {
    kinds.push_back({mode, rest, examples.input_type()});
  }
  return kinds;
}

double train_pass(Session& session, const Examples& examples, const Progress& progress) {
  double loss = 0;
  for_each_batch(
      session, Mode::train, examples, progress,
      [&](const CompiledStep& step) { session.start_training(step); },
      [&](const CompiledStep& step, int64_t /*first*/, int64_t count) {
        loss += session.finish_training(step) * share(count, examples);
      });
  return loss;
}

Score evaluate(const Session& session, const Examples& examples, const Progress& progress) {
  const bool classifies = session.model().classifies();
  double loss = 0;
  double hits = 0;
  for_each_batch(session, Mode::evaluate, examples, progress, start_inference,
                 [&](const CompiledStep& step, int64_t first, int64_t count) {
                   loss += step.loss() * share(count, examples);
                   if (!classifies) return;
                   hits += top_k_accuracy(step, examples.labels(first, count), 1) *
                           static_cast<double>(count);
                 });
  if (!std::isfinite(loss)) {
    throw Error(ExitCode::diverged,
                "the loss on the evaluation data is not finite: the weights have diverged, or the "
                "data needs scaling to about 1");
  }
  if (!classifies) return {loss, {}};
  return {loss, hits / static_cast<double>(examples.count())};
}

std::vector<float> predict(const Session& session, const Examples& examples,
                           const Progress& progress) {
  const int64_t row_size = session.model().output_width();
  std::vector<float> rows(examples.count() * row_size);
  for_each_batch(session, Mode::predict, examples, progress, start_inference,
                 [&](const CompiledStep& step, int64_t first, int64_t count) {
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
