// The whole library. docs/library.md describes it.

#pragma once

#include "enginebench/dataset.h"
#include "enginebench/error.h"
#include "enginebench/network.h"
#include "enginebench/predictor.h"
#include "enginebench/trainer.h"
