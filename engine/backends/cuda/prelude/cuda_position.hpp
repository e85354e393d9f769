// A kiln::check that says which iteration failed, for debug code only. The ordinary check is called __kiln_report here,
// and `__kiln_rank` and `__kiln_loops` describe the entry point.
//
// A function at any depth of calls must be able to find the position, so the entry point leaves it in CUDA shared
// memory. That needs no barrier, since every thread of a block writes the same tile before it reads it.

__shared__ long __kiln_noted_begin[4];
__shared__ long __kiln_noted_extent[4];
__shared__ long __kiln_noted_iteration[1024];

template <class Extent>
void __kiln_note_tile(const __kiln_tile& tile, const Extent* extent) {
#pragma unroll
  for (int d = 0; d < __kiln_rank; ++d) {
    __kiln_noted_begin[d] = tile.__begin[d];
    __kiln_noted_extent[d] = extent[d];
  }
}

/// Wraps `body` so that it notes each iteration, for a thread that runs many.
template <class Body>
__forceinline__ auto __kiln_noting(const __kiln_tile& tile, const long* extent, const Body& body) {
  __kiln_note_tile(tile, extent);
  return [body](const auto& place, auto... at) __attribute__((always_inline)) {
    __kiln_noted_iteration[threadIdx.x] = place.iteration;
    return body(place, at...);
  };
}

template <class Message>
void __kiln_tell_position(Message& message) {
  if constexpr (__kiln_rank == 0) {
    message << " [thread " << threadIdx.x << ", " << threadIdx.y << ", " << threadIdx.z;
    message << " of block " << blockIdx.x << ", " << blockIdx.y << ", " << blockIdx.z;
  } else {
    long at[4] = {__kiln_x(), __kiln_y(), __kiln_z(), 0};
    if constexpr (__kiln_loops) at[0] = __kiln_noted_iteration[threadIdx.x];
    // A loop's counter covers all dimensions, and z covers the last two of four. Split it into indices.
    for (int d = __kiln_loops ? 0 : 2; d + 1 < __kiln_rank; ++d) {
      at[d + 1] = at[d] / __kiln_noted_extent[d];
      at[d] %= __kiln_noted_extent[d];
    }
    for (int d = 0; d < __kiln_rank; ++d) message << (d == 0 ? " [iteration " : ", ") << __kiln_noted_begin[d] + at[d];
  }
  message << "]";
}

template <int Zero>
__noinline__ void __kiln_fail(const char* text) {
  __kiln_message<112> position;
  __kiln_tell_position(position);
  constexpr int bytes = sizeof(__kiln_fault_report::text);
  __kiln_message<bytes> message;
  message << text;
  if (message.length + position.length >= bytes) message.length = bytes - 1 - position.length;
  message << position.text;
  kiln::__kiln_report<Zero>(false, message.text);
}

namespace kiln {
template <int Zero = 0>
void check(bool condition, const char* text) {
  if (__builtin_expect(condition, true)) return;
  __kiln_fail<Zero>(text);
  __builtin_unreachable();
}
}  // namespace kiln
