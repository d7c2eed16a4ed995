#include "tools/report/html.h"

#include <fmt/format.h>

#include "tools/results/result_file.h"

namespace enginebench::report {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>enginebench report</title>
<style>
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5a6675; --rule: #dde2e8; --paper: #fff;
  --first: #2f6fb3; --second: #d2691e; --problem: #c0392b; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e9ef; --soft: #9aa7b5; --rule: #333c47; --paper: #15191f; --first: #4f93d6;
    --problem: #f0776a; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 900px; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.4em; } h3 { font-size: 1em; margin: 1.2em 0 .3em; }
h2 { font-size: 1.15em; margin: 1.6em 0 0; padding-top: .8em; border-top: 1px solid var(--rule); }
p { margin: .3em 0; } .soft, summary { color: var(--soft); } details { margin: .6em 0; }
.table { overflow-x: auto; margin: .6em 0; }
table { border-collapse: collapse; font-size: .92em; overflow-wrap: normal; }
th, td { text-align: left; padding: .2em 1.2em .2em 0; border-bottom: 1px solid var(--rule); }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.finding { border-left: 4px solid var(--rule); padding-left: .8em; margin: .8em 0; }
.problem { border-color: var(--problem); } .warning { border-color: var(--second); }
.score { font-size: 1.15em; font-weight: 600; } ul { padding-left: 1.2em; } li { margin: .25em 0; }
li.odd { color: var(--problem); font-weight: 600; }
svg { font-size: 12px; } svg text { fill: var(--ink); }
rect { fill: var(--first); } rect.odd { fill: var(--problem); } rect.s1 { fill: var(--second); }
.interval { stroke: var(--ink); stroke-width: 1.5; }
.grid { stroke: var(--rule); } .mark { stroke: var(--soft); stroke-dasharray: 4 3; }
.bars { display: grid; grid-template-columns: fit-content(50%) 1fr auto; gap: .3em .6em; align-items: center; font-size: 13px; }
.bars svg { width: 100%; height: 16px; } .bars .number { white-space: nowrap; }
@media (max-width: 600px) {
  .bars { grid-template-columns: 1fr auto; row-gap: 0; } .bars .name { grid-column: 1 / -1; margin-top: .4em; } }
.plot { padding: 10px 18px 42px 46px; } .plot > svg { display: block; width: 100%; height: 200px; overflow: visible; }
.legend { font-size: 13px; } .legend span { display: inline-block; margin-right: 1em; }
.legend i { display: inline-block; width: .8em; height: .8em; border-radius: 50%; margin-right: .35em; }
.frames { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: .8em; font-size: 12px; }
figure { margin: 0; } figure img { width: 100%; }
</style>
</head>
<body>
<h1>enginebench report</h1>
)";

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(std::string(text))) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string element(std::string_view tag, std::string_view text, std::string_view css_class) {
  const std::string attribute = css_class.empty() ? "" : fmt::format(" class=\"{}\"", css_class);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, escaped(text));
}

std::string folded(std::string_view summary, const std::string& html) {
  return html.empty() ? "" : "<details>" + element("summary", summary) + html + "</details>\n";
}

Table table_of(const Json& list) {
  Table table;
  for (const auto& member : list.at(0).items()) table.header.push_back(member.key());
  for (const Json& entry : list) {
    Table::Row& row = table.rows.emplace_back();
    for (const std::string& key : table.header) {
      const Json& value = entry.at(key);
      row.push_back(value.is_number_float() ? format_figure(value) : text_of(value));
    }
  }
  return table;
}

std::string table_html(const Table& table) {
  if (table.rows.empty()) return "";
  std::vector<std::string_view> classes;
  classes.reserve(table.header.size());
  for (size_t column = 0; column < table.header.size(); ++column)
    classes.emplace_back(table.holds_numbers(column) ? "number" : "");
  const auto row_html = [&](const Table::Row& row, std::string_view tag) {
    std::string html = "<tr>";
    for (size_t column = 0; column < row.size(); ++column)
      html += element(tag, row[column], classes[column]);
    return html + "</tr>\n";
  };
  std::string html = "<div class=\"table\"><table>\n" + row_html(table.header, "th");
  for (const Table::Row& row : table.rows) html += row_html(row, "td");
  return html + "</table></div>\n";
}

std::string page(std::string_view body_html) {
  return fmt::format("{}{}</body>\n</html>\n", kHead, body_html);
}

}  // namespace enginebench::report
