#pragma once

#include "backend/transport.h"
#include "distributed/mpi_library.h"

namespace mxrt::distributed {

/// The host's memory, between all the ranks. It is for one thread. After a failure MPI may still
/// write to the memory of that call, which must therefore never be freed.
class Mpi final : public Transport {
 public:
  /// Starts MPI unless the program has.
  Mpi();
  /// Ends it, if it was started here.
  void finish();

  int rank() const { return rank_; }
  int size() const { return size_; }

  void all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) override;
  void broadcast(Bytes bytes, int root) override;
  void exchange(std::span<const Bytes> sent, std::span<const Bytes> received) override;
  /// What each rank gives, all of one size, end to end. If `patient`, there is no time limit.
  std::string all_gather(std::string_view own, bool patient = false);
  Ints all_gather(const Ints& own, bool patient = false);

  /// Whether the program has ended MPI itself.
  bool is_over() const;

 private:
  using Handle = MpiLibrary::Handle;

  void reduce_run(const std::byte* from, std::byte* to, int64_t count, DType dtype, Handle reducer);
  void await(std::span<Handle> requests, bool patient = false) const;

  MpiLibrary mpi_;
  Handle comm_ = 0;
  int rank_ = 0;
  int size_ = 1;
  bool owns_mpi_ = false;
  std::vector<std::byte> packed_;
  std::string given_;
  std::string gathered_;
};

}  // namespace mxrt::distributed
