#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/facts_json.h"
#include "tools/doctor/tables.h"

namespace enginebench::cli {

using doctor::Finding;
using doctor::Severity;

ExitCode doctor_command(const Options& options, Console& console) {
  const Stopwatch watch;
  std::optional<doctor::Facts> other;
  if (options.against)
    other = doctor::facts_in(read_result(*options.against), options.against->string());
  doctor::Examination request{
      options.run.device, MemoryBudget(options.run.memory_limit),         options.run.model,
      options.data,       [&](double share) { console.progress(share); }, options.python};
  request.device.gpu.warn = console.notifier();
  doctor::Facts facts = doctor::examine(request);
  console.end_progress();
  const std::vector<Finding> findings = doctor::judge(facts);

  console.line("{}{}", doctor::verdict_on(findings), doctor::findings_text(findings));
  if (const Table frameworks = doctor::framework_table(facts); !frameworks.rows.empty())
    console.line(
        "\nPython {}\n{}\nOn a CPU, a sound installation is up to 5 times slower than ours on this "
        "model.",
        printable(facts.python.version), as_text(frameworks));
  console.line("\n{}, {}, {} threads{}", facts.system.cpu, facts.choices.isa, facts.choices.threads,
               facts.gpu.name.empty() ? "" : "; " + facts.gpu.name);
  for (const auto* rates : {&facts.cpu.training, &facts.gpu.training}) {
    for (const doctor::TrainingRate& rate : *rates) {
      if (!rate.why_skipped.empty())
        console.note(fmt::format("{} was not timed: {}", rate.model, rate.why_skipped));
    }
  }

  ResultDocument document(options);
  document["device"] = facts.gpu.name.empty() ? "cpu" : "gpu";
  document["isa"] = facts.choices.isa;
  document["threads"] = facts.choices.threads;
  document["precision"] = enginebench::name_of(options.run.device.precision);
  document["verdict"] = doctor::verdict_on(findings);
  document["findings"] = doctor::findings_json(findings);
  document["measurements"] = doctor::measurements_json(facts);
  if (other) {
    const doctor::Contrast contrast = doctor::contrast(facts, *other);
    document["against"] = doctor::contrast_json(contrast);
    console.line("{}\n", as_text(doctor::contrast_table(document["against"]["measurements"])));
    for (const std::string& sentence : contrast.explanation)
      console.line("{}", printable(sentence));
  } else {
    console.line("{}", as_text(doctor::measurement_table(document["measurements"])));
  }
  if (facts.gpu.peer_access.size() > 1)
    console.line("\n{}", as_text(doctor::peer_access_table(facts.gpu)));
  facts.choices.why_no_gpu = without_folders(facts.choices.why_no_gpu);
  document["facts"] = doctor::facts_to_json(facts);
  document["total_seconds"] = watch.seconds();
  document.write(console);
  const bool has_problem = !findings.empty() && findings.front().severity == Severity::problem;
  return has_problem ? ExitCode::check_failed : ExitCode::done;
}

}  // namespace enginebench::cli
