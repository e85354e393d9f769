// The GPU's loops for kernels that borrow storage. Memory goes by thread, so a range gets no more threads than run at
// once and each takes many iterations; the blocks of a grid take turns at a few slots.

constexpr bool __kiln_interleaves = true;

/// What a block's threads need to find their places again.
struct __kiln_lease {
  unsigned char* work;
  unsigned char* block;
  long slot;
  long thread_bytes;
  long arena_offset;
  long arena_bytes;
  int lanes;
};
// A module keeps only those of these that its code reaches.
__shared__ __kiln_lease __kiln_block_lease;
__shared__ long __kiln_iteration_of[__kiln_max_threads];
__shared__ long __kiln_arena_top_of[__kiln_max_threads];
__shared__ int* __kiln_held_slot;
__shared__ unsigned __kiln_threads_left;
extern __shared__ __align__(16) unsigned char __kiln_dynamic_shared[];

inline unsigned __kiln_thread() {
  return __kiln_is_grid ? threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z) : threadIdx.x;
}
inline unsigned __kiln_threads() { return __kiln_is_grid ? blockDim.x * blockDim.y * blockDim.z : blockDim.x; }

__forceinline__ __kiln_place __kiln_place_in(const __kiln_lease& lease) {
  // With fewer than 32 lanes, there are no more threads than lanes.
  const long thread = lease.slot * __kiln_threads() + __kiln_thread();
  return {.area = lease.work + (thread & ~31L) * lease.thread_bytes,
          .block = lease.block,
          .iteration = 0,
          .arena_offset = lease.arena_offset,
          .arena_bytes = lease.arena_bytes,
          .lane = static_cast<int>(thread & 31),
          .lanes = lease.lanes,
          .__from = __kiln_thread(),
          .__step = __kiln_threads()};
}

__forceinline__ __kiln_place __kiln_here() {
  __kiln_place place = __kiln_place_in(__kiln_block_lease);
  if constexpr (__kiln_has_listed) place.iteration = __kiln_iteration_of[__kiln_thread()];
  return place;
}
inline long& __kiln_arena_top() { return __kiln_arena_top_of[__kiln_thread()]; }
inline void __kiln_block_ready() { __syncthreads(); }

/// Every thread of the block calls it, before any can have stopped.
__forceinline__ __kiln_place __kiln_settle(unsigned char* work, const __kiln_workspace& loan, long slot) {
  const __kiln_lease lease{work,
                           loan.__block_memory != nullptr ? loan.__block_memory + slot * loan.__block_bytes
                                                          : __kiln_dynamic_shared + loan.__block_bytes,
                           slot,
                           loan.__thread_bytes,
                           loan.__arena_offset,
                           loan.__arena_bytes,
                           static_cast<int>(loan.__lanes)};
  if constexpr (__kiln_is_ambient) {
    if (__kiln_thread() == 0) __kiln_block_lease = lease;
    __syncthreads();
  }
  return __kiln_place_in(lease);
}

__forceinline__ void __kiln_begin(__kiln_place& place, long iteration) {
  place.iteration = iteration;
  if constexpr (__kiln_has_listed) __kiln_iteration_of[__kiln_thread()] = iteration;
  if constexpr (__kiln_has_arena) __kiln_arena_top() = 0;
}

/// The last thread of a grid's block to leave frees its slot. A barrier here could meet one of the kernel's own.
inline void __kiln_leave() {
  if constexpr (__kiln_is_grid) {
    if (__kiln_held_slot == nullptr) return;
    __threadfence();
    if (::atomicSub(&__kiln_threads_left, 1U) != 1) return;
    __threadfence();
    ::atomicExch(__kiln_held_slot, 0);
  }
}
#ifdef __kiln_has_checks
template <>
struct __kiln_on_stop<0> {
  static void run() { __kiln_leave(); }
};
#endif

template <class Body>
__forceinline__ void __kiln_call_block(unsigned char* work, const __kiln_workspace& loan, const Body& body) {
  const long block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * static_cast<long>(blockIdx.z));
  int* const held = reinterpret_cast<int*>(loan.__partials);
  if (__kiln_thread() == 0) {
    int* mine = nullptr;
    if (held != nullptr) {
      // Those that hold the slots are running, and wait for nobody.
      long slot = block % loan.__slots;
      while (::atomicCAS(held + slot, 0, 1) != 0) slot = slot + 1 == loan.__slots ? 0 : slot + 1;
      __threadfence();
      mine = held + slot;
    }
    __kiln_held_slot = mine;
    __kiln_threads_left = __kiln_threads();
  }
  __syncthreads();
  __kiln_place place = __kiln_settle(work, loan, held != nullptr ? __kiln_held_slot - held : block);
  __kiln_begin(place, block * __kiln_threads() + __kiln_thread());
  (void)body(place);
  __kiln_leave();
}

/// A position in a range, which moves by adding and carrying: a division each iteration would cost more than most.
template <int Rank>
struct __kiln_position {
  unsigned long at[Rank];

  /// The number fits in 31 bits.
  __forceinline__ __kiln_position(unsigned number, const __kiln_workspace& loan) {
#pragma unroll
    for (int d = 0; d + 1 < Rank; ++d) {
      const unsigned extent = loan.__extent[d] >> 31 != 0 ? 1U << 31 : static_cast<unsigned>(loan.__extent[d]);
      at[d] = number % extent;
      number /= extent;
    }
    at[Rank - 1] = number;
  }
  __forceinline__ void advance(const __kiln_position& step, const __kiln_workspace& loan) {
    bool carry = false;
#pragma unroll
    for (int d = 0; d < Rank; ++d) {
      at[d] += step.at[d] + carry;
      carry = d + 1 < Rank && at[d] >= static_cast<unsigned long>(loan.__extent[d]);
      if (carry) at[d] -= loan.__extent[d];
    }
  }
};

/// Leaves the block's total in thread 0, by a fixed tree. Threads that a failed check ended aren't waited for.
template <class Total>
void __kiln_gather(Total& total) {
  __shared__ typename Total::Value of_warp[32];
  const unsigned lane = threadIdx.x % 32;
  const unsigned left = blockDim.x - (threadIdx.x - lane);
  const unsigned lanes = left < 32 ? left : 32;
#pragma unroll
  for (unsigned distance = 16; distance != 0; distance /= 2) {
    const auto other = __shfl_down_sync(~0U >> (32 - lanes), total.value, distance);
    if (lane + distance < lanes) total.add(other);
  }
  if (lane == 0) of_warp[threadIdx.x / 32] = total.value;
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll 1
  for (unsigned warp = 1; warp * 32 < blockDim.x; ++warp) total.add(of_warp[warp]);
}

/// `Batch` iterations at a time have no test between them, so that all their loads can be in flight together.
template <int Rank, class Totals, int Batch, class Body>
__forceinline__ void __kiln_call_range(const __kiln_tile& tile, unsigned char* work, const __kiln_workspace& loan,
                                       const Body& body) {
  __kiln_place place = __kiln_settle(work, loan, blockIdx.x);
  const unsigned threads = gridDim.x * blockDim.x;
  const __kiln_position<Rank> step(threads, loan);
  __kiln_position<Rank> position(__kiln_x(), loan);
  unsigned long iteration = __kiln_x();
  Totals totals;
  const auto next = [&]() __attribute__((always_inline)) {
    __kiln_begin(place, iteration);
    totals.take([&]() __attribute__((always_inline)) {
      const auto at = [&](int d) -> long { return tile.__begin[d] + (Rank == 1 ? iteration : position.at[d]); };
      if constexpr (Rank == 1) return body(place, at(0));
      if constexpr (Rank == 2) return body(place, at(0), at(1));
      if constexpr (Rank == 3) return body(place, at(0), at(1), at(2));
      if constexpr (Rank == 4) return body(place, at(0), at(1), at(2), at(3));
    });
    iteration += threads;
    position.advance(step, loan);
  };
  if constexpr (Batch > 1) {
#pragma unroll 1
    while (iteration + (Batch - 1UL) * threads < loan.__iterations) {
#pragma unroll
      for (int n = 0; n < Batch; ++n) next();
    }
  }
#pragma unroll 1
  while (iteration < loan.__iterations) next();

  totals.each([&](auto& total) {
    __kiln_gather(total);
    if (threadIdx.x == 0) total.partial(loan, blockIdx.x) = total.value;
  });
}

/// One block combines the partial results. As a launch of its own, it runs whatever became of the kernel's threads.
template <class Totals>
__forceinline__ void __kiln_finish_totals(const __kiln_workspace& loan, const __kiln_results& results) {
  Totals totals;
  totals.each([&](auto& total) {
#pragma unroll 8
    for (int slot = threadIdx.x; slot < static_cast<int>(loan.__slots); slot += blockDim.x) {
      total.add(total.partial(loan, slot));
    }
    __kiln_gather(total);
    if (threadIdx.x == 0) total.deliver(results);
  });
}
