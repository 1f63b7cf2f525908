// A block of threads as the team of a routine. ops/routines/team.h is the host's, and says what
// each member does.

#define PORTABLE __device__

namespace mxrt::routines {

using cuda::Long;

struct Team {
  static constexpr int kSize = kThreads;
  static constexpr int kStrip = 1024;
  static constexpr int kShare = kStrip / kSize;

  int rank;
  volatile Fault* fault;
  const void* const* complaints;

  INLINE void sync() const { __syncthreads(); }

  template <class T>
  INLINE T least(T x) const {
    __shared__ T of_warp[kSize / kWarp];
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const T other = SHUFFLE_XOR(x, distance);
      x = other < x ? other : x;
    }
    if (rank % kWarp == 0) of_warp[rank / kWarp] = x;
    sync();
#pragma unroll
    for (int warp = 0; warp < kSize / kWarp; ++warp) x = of_warp[warp] < x ? of_warp[warp] : x;
    sync();
    return x;
  }

  template <class Body>
  INLINE void each_in_strip(Long count, const Body& body) const {
#pragma unroll
    for (int own = 0; own < kShare; ++own) {
      if (own * kSize + rank < count) body(own, own * kSize + rank);
    }
  }

  INLINE void refuse(int complaint, double number) const {
    if (rank != 0 || fault->raised != 0) return;
    fault->complaint = complaints[complaint];
    fault->number = number;
    __threadfence_system();
    fault->raised = 1;
  }
};

template <class Routine>
INLINE void run(const Routine& routine, const RoutineCall& call) {
  routine(Team{int(threadIdx.x), call.fault, call.complaints}, Long(blockIdx.x), call.arrays);
}

}  // namespace mxrt::routines
