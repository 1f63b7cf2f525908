#include "base/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace mxrt {
namespace {

/// Ignores letter case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change =
          std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1])) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr size_t kMostEdits = 2;
  std::string suggestion;
  size_t best = std::min(kMostEdits, name.size() / 2) + 1;
  for (const std::string_view candidate : known) {
    if (name.size() > candidate.size() + kMostEdits) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < best) {
      best = distance;
      suggestion = join_text(" Did you mean '", candidate, "'?");
    }
  }
  return suggestion;
}

}  // namespace mxrt
