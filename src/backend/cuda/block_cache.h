#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

namespace mxrt::cuda {

/// The bookkeeping of a GPU's memory. One stream orders all work on it, so a block that is given
/// back can be handed out again at once.
class BlockCache {
 public:
  /// The size to ask of the driver.
  static int64_t block_size(int64_t bytes);

  /// A kept block of this size or a little more, or null. Of equal ones the lowest, so that a
  /// repeated step sees the same addresses, which a CUDA graph needs.
  std::byte* take(int64_t size);
  /// Counts a new block as in use.
  void adopt(std::byte* block, int64_t size);
  void give_back(std::byte* block);
  /// Whether what is kept is out of proportion to what has ever been needed at once.
  bool is_bloated();
  /// Forgets the kept blocks, for the caller to free.
  std::vector<std::byte*> drain();

 private:
  void count_in_use(int64_t size);

  std::mutex mutex_;
  std::unordered_map<std::byte*, int64_t> sizes_;
  std::set<std::pair<int64_t, std::byte*>> kept_;
  int64_t kept_bytes_ = 0;
  int64_t in_use_ = 0;
  int64_t peak_ = 0;
};

}  // namespace mxrt::cuda
