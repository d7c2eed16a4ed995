#include "tools/cli/bench_series.h"

#include "runtime/host/stop_signal.h"
#include "tools/cli/arguments.h"
#include "tools/cli/bench_printer.h"
#include "tools/cli/result_document.h"
#include "tools/results/estimate_json.h"
#include "tools/results/latencies.h"
#include "tools/results/rerun.h"

namespace enginebench::cli {

Options with_fastest_batch(const Options& options, Console& console) {
  const std::vector<std::string> shared = flags_for_bench(
      options,
      {"save", options.run.checkpoint.save ? "train_dir" : "", "trace", "profile", "num_epochs"});
  const std::vector<BatchTrial> trials = try_batches([&](int64_t batch) -> std::optional<double> {
    std::vector<std::string> flags = shared;
    flags.insert(flags.end(), {fmt::format("--batch_size={}", batch), "--num_batches=10000",
                               "--display_every=10000", "--max_seconds=0.7",
                               "--num_warmup_batches=10000", "--max_warmup_seconds=0.2"});
    try {
      const auto rate = run_bench(flags).at("images_per_sec").get<double>();
      console.note(fmt::format("batch {}: {} images/sec", batch, format_figure(rate)));
      return rate;
    } catch (const Error& error) {
      if (batch == 1 || error.code() != ExitCode::unavailable) throw;
      console.note(fmt::format("batch {}: {}", batch, printable(error.what())));
      return std::nullopt;
    }
  });
  console.note(fmt::format("the fastest batch is {}", fastest_batch(trials)));
  Options chosen = with_flags(options, {}, {fmt::format("--batch_size={}", fastest_batch(trials))});
  chosen.batch_trials = trials;
  return chosen;
}

ExitCode repeated_bench(const Options& options, Console& console) {
  const int64_t repeats = options.repeats.value();
  const std::vector<std::string> flags = flags_for_bench(options);
  Json runs = Json::array();
  std::vector<double> rates;
  std::vector<Latency> latencies;
  std::set<std::string> warned;
  catch_stop_signals();
  while (std::ssize(rates) < repeats) {
    console.progress(static_cast<double>(rates.size()) / static_cast<double>(repeats));
    const Json run = run_bench(flags);
    if (run.is_null()) break;
    if (rates.empty()) {
      console.field("Model", printable(text_of(run["model"])));
      console.field("Mode", run["forward_only"] ? "forward only" : "training");
      console.field("Batch size", text_of(run["batch_size"]) + " per device");
      console.field("Device", hardware_of(run));
    }
    for (const Json& warning : run["warnings"]) {
      if (warned.insert(text_of(warning["id"])).second)
        console.note(fmt::format("warning [{}]: {}; {}", text_of(warning["id"]),
                                 text_of(warning["evidence"]), text_of(warning["advice"])));
    }
    rates.push_back(run["images_per_sec"]);
    if (run.contains("latency_ms")) latencies.push_back(latency_from_json(run["latency_ms"]));
    console.field(fmt::format("Run {}/{}", rates.size(), repeats),
                  fmt::format("{:.2f} images/sec", rates.back()));
    runs.push_back(run);
  }
  if (rates.empty())
    throw Error(stop_requested().value(), "stopped before the first run had ended");

  const Estimate rate = estimate_rate(rates);
  console.line("{}", total_lines(rate.value));
  if (rate.interval) console.field("Interval", interval_text(rate) + " (95%)");
  // The first run's settings, with the figures of all.
  Json whole = runs.front();
  put_estimate(whole, "images_per_sec", rate);
  if (whole.contains("tokens_per_sec"))
    whole["tokens_per_sec"] = whole["tokens_per_sec"].get<double>() * rate.value / rates.front();
  if (!latencies.empty()) {
    console.field("Latency", describe_latency(typical_latency(latencies)));
    whole["latency_ms"] = latency_json(typical_latency(latencies));
  }
  whole["interrupted"] = stop_requested().has_value();
  whole["repeats"] = rates.size();
  whole["runs"] = std::move(runs);
  ResultDocument document(options);
  document.add(whole);
  document.write(console);
  return stop_requested().value_or(ExitCode::done);
}

}  // namespace enginebench::cli
