// Every call is of the non-blocking kind, so that waiting can have a limit and can spare the core.

#include "distributed/mpi.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace mxrt::distributed {
namespace {

/// One message. It bounds the room that MPI takes for partial sums.
constexpr int64_t kMessageBytes = int64_t{2} << 20;
/// Smaller arrays are copied together, since a message costs more than that.
constexpr int64_t kPackedBelow = int64_t{64} << 10;

template <class Body>
void for_each_message(Transport::Bytes bytes, const Body& body) {
  for (int64_t first = 0; first < std::ssize(bytes); first += kMessageBytes)
    body(bytes.data() + first,
         static_cast<int>(std::min(kMessageBytes, std::ssize(bytes) - first)));
}

int64_t bytes_of(const Transport::Piece& piece) { return piece.count * size_of(piece.dtype); }

}  // namespace

Mpi::Mpi() {
  int started = 0;
  int level = 0;
  mpi_.check(mpi_.initialized(&started));
  owns_mpi_ = started == 0;
  if (owns_mpi_) {
    // We call it from one thread, but the program may from its own, as with mpi4py.
    mpi_.check(mpi_.init_thread(nullptr, nullptr, mpi_.thread_multiple, &level));
  } else {
    mpi_.check(mpi_.query_thread(&level));
    require(level == mpi_.thread_multiple,
            "the program has started MPI without MPI_THREAD_MULTIPLE");
  }
  mpi_.check(mpi_.comm_dup(mpi_.world, &comm_));
  mpi_.check(mpi_.comm_set_errhandler(comm_, mpi_.errors_return));
  mpi_.check(mpi_.comm_rank(comm_, &rank_));
  mpi_.check(mpi_.comm_size(comm_, &size_));
  // A library that cannot reach its launcher makes a world of one, and reports no error.
  if (const char* variable = variable_that_counts_peers(); variable != nullptr && size_ == 1) {
    fail(variable, " says that this process is one of several, but MPI has left it alone. Use the ",
         "launcher that goes with the library, or name the launcher's own in MXRT_MPI_LIBRARY.");
  }
}

bool Mpi::is_over() const {
  int over = 0;
  mpi_.finalized(&over);
  return over != 0;
}

void Mpi::finish() {
  if (owns_mpi_) mpi_.finalize();
}

void Mpi::await(std::span<Handle> requests, bool patient) const {
  for (Handle& request : requests) {
    const auto is_done = [&] {
      int done = 0;
      // Each test moves only a little, where memory is shared without the kernel's help.
      for (int tries = 0; tries < 16 && done == 0; ++tries)
        mpi_.check(mpi_.test(&request, &done, mpi_.status_ignore));
      return done != 0;
    };
    poll(is_done, patient);
  }
}

void Mpi::reduce_run(const std::byte* from, std::byte* to, int64_t count, DType dtype,
                     Handle reducer) {
  Handle type = dtype == DType::kFloat32 ? mpi_.float32 : mpi_.float64;
  if (dtype == DType::kInt8) type = mpi_.int8;
  if (dtype == DType::kInt32) type = mpi_.int32;
  if (dtype == DType::kInt64) type = mpi_.int64;
  for_each_message(Bytes(to, count * size_of(dtype)), [&](std::byte* part, int bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const void* source = from == to ? reinterpret_cast<void*>(mpi_.in_place) : from + (part - to);
    std::array<Handle, 1> request{};
    mpi_.check(mpi_.iallreduce(source, part, bytes / static_cast<int>(size_of(dtype)), type,
                               reducer, comm_, request.data()));
    await(request);
  });
}

void Mpi::all_reduce(std::span<const Piece> pieces, ir::Reducer reducer) {
  const Handle how =
      std::array{mpi_.sum, mpi_.product, mpi_.max, mpi_.min}[static_cast<size_t>(reducer)];
  std::vector<Piece> small;
  const auto flush = [&] {
    if (small.empty()) return;
    const DType dtype = small[0].dtype;
    reduce_run(packed_.data(), packed_.data(), std::ssize(packed_) / size_of(dtype), dtype, how);
    const std::byte* next = packed_.data();
    for (const Piece& piece : std::exchange(small, {}))
      std::copy_n(std::exchange(next, next + bytes_of(piece)), bytes_of(piece), piece.to);
    packed_.clear();
  };
  for (const Piece& piece : pieces) {
    if (bytes_of(piece) >= kPackedBelow) {
      reduce_run(piece.from, piece.to, piece.count, piece.dtype, how);
      continue;
    }
    if (!small.empty() && (piece.dtype != small[0].dtype || std::ssize(packed_) >= kMessageBytes))
      flush();
    small.push_back(piece);
    packed_.insert(packed_.end(), piece.from, piece.from + bytes_of(piece));
  }
  flush();
}

void Mpi::broadcast(Bytes bytes, int root) {
  for_each_message(bytes, [&](std::byte* part, int count) {
    std::array<Handle, 1> request{};
    mpi_.check(mpi_.ibcast(part, count, mpi_.byte, root, comm_, request.data()));
    await(request);
  });
}

void Mpi::exchange(std::span<const Bytes> sent, std::span<const Bytes> received) {
  std::vector<Handle> requests;
  for (int peer = 0; peer < size_; ++peer) {
    for_each_message(received[peer], [&](std::byte* part, int count) {
      mpi_.check(mpi_.irecv(part, count, mpi_.byte, peer, 0, comm_, &requests.emplace_back()));
    });
    for_each_message(sent[peer], [&](std::byte* part, int count) {
      mpi_.check(mpi_.isend(part, count, mpi_.byte, peer, 0, comm_, &requests.emplace_back()));
    });
  }
  await(requests);
}

std::string Mpi::all_gather(std::string_view own, bool patient) {
  given_ = own;
  gathered_.resize(own.size() * size_);
  const auto count = static_cast<int>(own.size());
  std::array<Handle, 1> request{};
  mpi_.check(mpi_.iallgather(given_.data(), count, mpi_.byte, gathered_.data(), count, mpi_.byte,
                             comm_, request.data()));
  await(request, patient);
  return gathered_;
}

Ints Mpi::all_gather(const Ints& own, bool patient) {
  const std::string bytes = all_gather(
      std::string_view(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(int64_t)),
      patient);
  Ints all(own.size() * size_);
  std::memcpy(all.data(), bytes.data(), bytes.size());
  return all;
}

}  // namespace mxrt::distributed
