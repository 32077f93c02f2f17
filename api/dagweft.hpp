#pragma once

// All of the C++ API, which docs/cpp.md describes.

#include <dagweft/api/block.hpp>
#include <dagweft/api/jobs/bench.hpp>
#include <dagweft/api/jobs/init.hpp>
#include <dagweft/api/model.hpp>
#include <dagweft/api/operators.hpp>
#include <dagweft/api/ops.hpp>
#include <dagweft/api/printing.hpp>
#include <dagweft/api/ragged.hpp>
#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/custom_op.hpp>
#include <dagweft/ir/graph_json.hpp>
