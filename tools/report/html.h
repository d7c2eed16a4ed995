#pragma once

#include <string>
#include <string_view>

#include "runtime/files/json.h"
#include "tools/results/table.h"

// Each `text` is escaped here. What is called `html` is taken as it is.
namespace enginebench::report {

std::string escaped(std::string_view text);

// `css_class` must be the program's own word.
std::string element(std::string_view tag, std::string_view text, std::string_view css_class = "");

// Closed until it is clicked. Nothing, if `html` is empty.
std::string folded(std::string_view summary, const std::string& html);

// Any list of objects that all have the first one's keys.
Table table_of(const Json& list);
std::string table_html(const Table& table);

// It loads nothing and runs no script, and tells the browser to allow neither.
std::string page(std::string_view body_html);

}  // namespace enginebench::report
