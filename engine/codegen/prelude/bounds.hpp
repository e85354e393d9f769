// Only debug code has this. It follows the back end's prelude, and makes every `[]` of kiln's check its index.

template <int Zero = 0>
__noinline__ void __kiln_out_of_bounds(long index, long size, const char* what) {
  __kiln_message<128> message;
  message << "index " << index << " is out of bounds for " << what << " of size " << size;
  kiln::check(Zero, message.text);
}

template <int Zero = 0>
constexpr long __kiln_checked_index(long index, long size, const char* what) {
  if (index < 0 || index >= size) __kiln_out_of_bounds<Zero>(index, size, what);
  return index;
}
#define __kiln_within __kiln_checked_index
