#pragma once

// The profiler's options and statistics, as the front ends take and show them.

#include <map>

#include "runtime/profiler/profiler.h"

namespace mxrt::profiler {

/// An option that is left out has its default.
Settings parse_options(const std::map<std::string, std::string>& options);

/// A table, or JSON. `order` is 0 total, 1 mean, 2 least, 3 most or 4 count.
std::string summary(bool reset, bool as_json, int order, bool ascending);

}  // namespace mxrt::profiler
