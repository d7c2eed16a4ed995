#pragma once

#include "runtime/data/part.h"

// Donkey Car's recordings, in both of their formats. They are only ever read.
namespace enginebench {

struct TubFindings : Findings {
  int64_t records = 0;  // to judge by the files
};

// The folder if it is a tub, and the tubs below it. They are divided into parts only if some are
// named for training, since "test" is a common name for a drive.
TubFindings find_tubs(const Folder& top);

// False also for a path that cannot be read, of which loading it will tell.
bool holds_tubs(const std::filesystem::path& path);

// Whether a tub's file of that name is read, images apart.
bool is_tub_file(const std::string& name);

}  // namespace enginebench
