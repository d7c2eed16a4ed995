#pragma once

#include <filesystem>

#include "tools/doctor/facts.h"

// What firmware and the kernel say of power and heat. `root` lets tests supply the files.
namespace enginebench::doctor {

BoardFacts read_board_facts(const std::filesystem::path& root = "/");

}  // namespace enginebench::doctor
