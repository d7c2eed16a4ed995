#include "runtime/files/atomic_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/report/report.h"

namespace enginebench::cli {

ExitCode report_command(const Options& options, Console& console) {
  const std::string page = report::report_page(options.files);
  write_file(options.output.value(), page);
  console.line("Wrote {}", options.output.value().string());

  ResultDocument document(options);
  document["files"] = options.files.size();
  document["bytes"] = page.size();
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
