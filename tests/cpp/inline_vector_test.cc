#include "base/inline_vector.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>

namespace mxrt {
namespace {

template <class List>
void change(List& list, int how, size_t place, int number) {
  List other(place, number);
  // clang-format off
  switch (how) {
    case 0: list.push_back(list.empty() ? number : list[0]); break;
    case 1: list.insert(list.begin() + place, number % 4, number); break;
    case 2: list.insert(list.begin() + place, other.begin(), other.end()); break;
    case 3: list.erase(list.begin() + place / 2, list.begin() + place); break;
    case 4: list.resize(number); break;
    case 5: list = std::as_const(other); break;
    case 6: std::swap(list, other); break;
    case 7: list = List(list); break;
    default: erase(list, number);
  }
  // clang-format on
}

TEST(InlineVector, ChangesAsAStandardVectorDoes) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test is to repeat
  for (int trial = 0; trial < 2000; ++trial) {
    InlineVector<int, 4> ours;
    std::vector<int> theirs;
    for (int step = 0; step < 10; ++step) {
      const auto how = static_cast<int>(random() % 9);
      const size_t place = random() % (theirs.size() + 1);
      const auto number = static_cast<int>(random() % 10);
      change(ours, how, place, number);
      change(theirs, how, place, number);
      ASSERT_EQ(std::vector<int>(ours.begin(), ours.end()), theirs);
    }
  }
}

}  // namespace
}  // namespace mxrt
