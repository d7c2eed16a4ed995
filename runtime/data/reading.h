#pragma once

#include "runtime/data/examples.h"
#include "runtime/data/request.h"
#include "runtime/data/source.h"

namespace enginebench {

struct ChosenPart {
  const Part& part() const { return source->found.parts.at(subset); }

  const Source* source;
  Subset subset;
};

// Reads those parts as one set of examples. Throws if one of them has nothing usable.
Examples read_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                    Listing& listing);

}  // namespace enginebench
