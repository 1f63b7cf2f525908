// The CPU's heavy kernels on the random cases of some seeds, against their definitions in float64.
// The environment sets the instruction set and the threads. The last line has the number of times
// that each kernel ran.

#include <iostream>
#include <map>

#include "backend/cpu/tally.h"
#include "trial.h"

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  namespace sweep = mxrt::sweep;
  const std::map<std::string_view, void (*)(sweep::Trial&)> kinds{
      {"convolutions", sweep::try_convolution},
      {"borders", sweep::try_borders},
      {"products", sweep::try_product},
      {"recurrences", sweep::try_recurrence}};
  if (count < 4 || count > 5 || !kinds.contains(words[1])) {
    std::cerr
        << "Usage: kernel_sweep convolutions|borders|products|recurrences FIRST_SEED END_SEED "
           "[MOST_MULTIPLICATIONS]\n";
    return 2;
  }
  int status = 0;
  const int64_t most_work = count == 5 ? std::strtoll(words[4], nullptr, 10) : 600'000'000;
  const uint64_t end = std::strtoull(words[3], nullptr, 10);
  for (uint64_t seed = std::strtoull(words[2], nullptr, 10); seed < end; ++seed) {
    try {
      sweep::Trial trial(seed, most_work);
      kinds.at(words[1])(trial);
    } catch (const std::exception& error) {
      std::cout << "WRONG: " << error.what() << '\n';
      status = 1;
    }
  }
  std::cout << "ran";
  for (const auto& [name, runs] : mxrt::cpu::tallies()) {
    if (runs > 0) std::cout << ", " << name << ": " << runs;
  }
  std::cout << '\n';
  return status;
}
