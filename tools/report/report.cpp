#include "tools/report/report.h"

#include "tools/report/html.h"
#include "tools/report/sections.h"
#include "tools/report/story.h"

namespace enginebench::report {
namespace {

// With as many of its folders as tell it from the others, as in node1/score.json.
std::string name_among(const std::filesystem::path& file,
                       const std::vector<std::filesystem::path>& files) {
  std::filesystem::path name = file.filename();
  const auto is_twin = [&](const std::filesystem::path& other) {
    return other.native() != file.native() && ("/" + other.native()).ends_with("/" + name.native());
  };
  for (std::filesystem::path folder = file.parent_path();
       folder.has_filename() && std::ranges::any_of(files, is_twin); folder = folder.parent_path())
    name = folder.filename() / name;
  return name;
}

}  // namespace

std::string report_page(const std::vector<std::filesystem::path>& files) {
  constexpr size_t kMostOpen = 4;
  Story story;
  std::string sections = files.size() > kMostOpen ? element("h2", "Each result") : "";
  for (const std::filesystem::path& file : files) {
    const Json result = read_result(file);
    const std::string name = name_among(file, files);
    reading(file.string(), [&] {
      story.add(result, name);
      const std::string html = element("p", subtitle_of(result), "soft") + section_html(result);
      sections += files.size() > kMostOpen
                      ? folded(fmt::format("{} ({})", name, text_of(result["command"])), html)
                      : element("h2", name) + html;
    });
  }
  return page(story.html() + sections);
}

}  // namespace enginebench::report
