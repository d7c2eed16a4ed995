#pragma once

#include <string>

// Written from the table of flags, so that none of them can fall behind it.
namespace enginebench::cli {

std::string man_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace enginebench::cli
