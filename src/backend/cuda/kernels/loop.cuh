// What generated loops are made of.

union Word {
  void* address;
  Long integer;
  double real;
  float single;
};

INLINE Divisor divisor(Word size, Word magic) {
  return {size.integer, unsigned(magic.integer), unsigned(magic.integer >> 32)};
}

/// `live` is null, except in a CUDA graph, where `given` holds a slot instead of the number.
INLINE double argument(Word live, Word given) {
  const auto* words = static_cast<const double*>(live.address);
  return words != nullptr ? words[kFirstScalar + given.integer] : given.real;
}

template <class T>
INLINE T highest() {
  if constexpr (kReal<T>) {
    return T(bit_cast<float>(0x7F800000u));
  } else if constexpr (T(-1) > T(0)) {
    return T(-1);
  } else {
    return T(~0ULL >> (65 - 8 * sizeof(T)));
  }
}
template <class T>
INLINE T lowest() {
  if constexpr (kReal<T>) {
    return -highest<T>();
  } else {
    return T(~highest<T>());
  }
}

/// Infinity stands for "beyond every value" in an integer type too.
template <class T>
INLINE T saturated(double number) {
  if (number >= 9223372036854775808.0) return highest<T>();
  return number <= -9223372036854775808.0 ? lowest<T>() : convert<T>(number);
}

/// Integer division truncates, and by zero gives zero.
template <class T>
INLINE T quotient(T a, T b) {
  if constexpr (!kReal<T>) {
    if (b == 0 || b == -1) return a * b;
  }
  return a / b;
}

/// Has the sign of b, and is zero if b is.
template <class T>
INLINE T modulo(T a, T b) {
  if (b == 0) return 0;
  T rest;
  if constexpr (kReal<T>) {
    rest = fmod(a, b);
  } else {
    rest = b == -1 ? 0 : a % b;
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <int kLanes, class T>
struct alignas(kLanes * sizeof(T) < 16 ? kLanes * sizeof(T) : 16) Pack {
  T lane[kLanes];
};

template <int kLanes, class T, class Index>
INLINE Pack<kLanes, T> load_apart(const T* from, Index stride, int count) {
  Pack<kLanes, T> pack{};
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (i < count) pack.lane[i] = from[i * stride];
  }
  return pack;
}

template <int kLanes, class T>
INLINE Pack<kLanes, T> load(const T* from, int count) {
  if (count == kLanes) return *reinterpret_cast<const Pack<kLanes, T>*>(from);
  return load_apart<kLanes>(from, 1, count);
}

template <int kLanes, class T, class From, class Index>
INLINE void store_apart(T* to, const Pack<kLanes, From>& pack, Index stride, int count) {
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (i < count) to[i * stride] = convert<T>(pack.lane[i]);
  }
}

template <int kLanes, class T>
INLINE void store(T* to, const Pack<kLanes, T>& pack, int count) {
  if (count == kLanes) {
    *reinterpret_cast<Pack<kLanes, T>*>(to) = pack;
  } else {
    store_apart(to, pack, 1, count);
  }
}

/// A block's place in the grid of its own loop.
struct Block {
  unsigned x, y, splits;
  /// It is the same for the blocks that share a walk, and no other block of the launch has it.
  unsigned ticket;
};

/// Finds which loop of a batch this block works on.
template <class Batch>
INLINE int find_loop(const Batch& batch, Block& block) {
  int found = 0;
  for (int beyond = int(batch.count); beyond - found > 1;) {
    const int middle = (found + beyond) / 2;
    if (batch.loops[middle].blocks.first <= blockIdx.x) {
      found = middle;
    } else {
      beyond = middle;
    }
  }
  const Blocks blocks = batch.loops[found].blocks;
  const unsigned own = blockIdx.x - blocks.first;
  const unsigned x = own % blocks.across;
  block = {x, own / blocks.across, unsigned(blocks.splits), blocks.first + x};
  return found;
}

/// A thread's share of a loop: one kept position, and walked ones from `first` in steps.
template <class Index, bool kWalksFastest>
struct Share {
  Index kept, first, step;
  /// The threads that differ only in the bits of [near, far) have the same kept position.
  int near, far;
  /// Which of those it is, and how many there are.
  int walker, walkers;
  bool leads;

  INLINE Share(const Geometry& geometry, Block block) {
    const int shift = int(geometry.fast_shift);
    const int fast = int(threadIdx.x) & ((1 << shift) - 1);
    const int slow = int(threadIdx.x) >> shift;
    walker = kWalksFastest ? fast : slow;
    walkers = kWalksFastest ? 1 << shift : kThreads >> shift;
    const int keepers = kWalksFastest ? kThreads >> shift : 1 << shift;
    kept = Index(block.x) * keepers + (kWalksFastest ? slow : fast);
    first = Index(block.y) * walkers + walker;
    step = Index(block.splits) * walkers;
    near = kWalksFastest ? 1 : keepers;
    far = kWalksFastest ? walkers : kThreads;
    leads = walker == 0;
  }
};

/// Whether the others that share its walk have all left their results. Every thread of the block
/// must ask. The last sets the ticket back to zero, for the next launch.
INLINE bool arrives_last(Word tickets, Block block) {
  __shared__ bool is_last;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned* ticket = static_cast<unsigned*>(tickets.address) + block.ticket;
    is_last = atomicAdd(ticket, 1u) == block.splits - 1;
    if (is_last) *ticket = 0;
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

template <class T>
struct Sum {
  static INLINE T start() { return 0; }
  static INLINE T of(T a, T b) { return a + b; }
};
template <class T>
struct Product {
  static INLINE T start() { return 1; }
  static INLINE T of(T a, T b) { return a * b; }
};
template <class T>
struct Max {
  static INLINE T start() { return lowest<T>(); }
  static INLINE T of(T a, T b) { return ((b > a) | (b != b)) ? b : a; }
};
template <class T>
struct Min {
  static INLINE T start() { return highest<T>(); }
  static INLINE T of(T a, T b) { return ((b < a) | (b != b)) ? b : a; }
};

/// What the thread at `distance` holds. Every thread of the block must take part.
template <int kLanes, class T>
INLINE Pack<kLanes, T> exchange(Pack<kLanes, T> mine, int distance) {
  if (distance < kWarp) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) mine.lane[i] = SHUFFLE_XOR(mine.lane[i], distance);
    return mine;
  }
  __shared__ Pack<kLanes, T> slots[kThreads];
  slots[threadIdx.x] = mine;
  __syncthreads();
  mine = slots[threadIdx.x ^ distance];
  __syncthreads();
  return mine;
}

template <template <class> class Reducer, int kLanes, class T>
struct Total {
  Pack<kLanes, T> pack;

  INLINE Total() {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) pack.lane[i] = Reducer<T>::start();
  }
  INLINE void add(int lane, T x) {
    pack.lane[lane % kLanes] = Reducer<T>::of(pack.lane[lane % kLanes], x);
  }
  INLINE void join_threads(int near, int far) {
    for (int distance = near; distance < far; distance *= 2) {
      const Pack<kLanes, T> other = exchange(pack, distance);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) add(i, other.lane[i]);
    }
  }

  /// Where the first of the blocks that share a kept position leaves its result.
  static INLINE Pack<kLanes, T>* partials(Word scratch, int reduction, const Geometry& geometry,
                                          Long kept) {
    char* own = static_cast<char*>(scratch.address) + reduction * geometry.partial_bytes;
    return reinterpret_cast<Pack<kLanes, T>*>(own) + kept;
  }
  /// The order is fixed, so the bits do not depend on which block this is.
  template <class Share>
  INLINE void join_blocks(const Pack<kLanes, T>* partials, Long kept, unsigned splits,
                          const Share& share) {
    *this = Total();
    for (unsigned split = share.walker; share.kept < kept && split < splits;
         split += share.walkers) {
      const Pack<kLanes, T> other = partials[split * kept];
#pragma unroll
      for (int i = 0; i < kLanes; ++i) add(i, other.lane[i]);
    }
    join_threads(share.near, share.far);
  }
};
