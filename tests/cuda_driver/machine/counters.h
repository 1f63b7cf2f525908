// Counts of what the stand-ins were asked to do, which tests read with mxrt_test_counter.
#pragma once

#include <cstdint>
#include <string_view>

namespace stand_in {

void count(std::string_view name, int64_t amount = 1);
// -1 for a name that is not in the list of counters.cc.
int64_t counted(std::string_view name);

}  // namespace stand_in
