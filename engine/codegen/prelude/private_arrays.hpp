// Scratch arrays, slices and kiln::local, as kernels see them. All three have one interface, wherever they are stored.

/// The interface that kernels use. `Storage` gives `size()`, `extent(d)` and `__kiln_element(k)`.
template <class T, class Storage>
struct __kiln_private : Storage {
  using value_type = kiln::type_of<T>;
  using Storage::Storage;
  using __kiln_count = void;  // Makes kiln::for_each take this for an array, and not for a tuple.

  struct iterator {
    const __kiln_private* array;
    kiln::index at;
    T& operator*() const { return (*array)[at]; }
    iterator& operator++() { return ++at, *this; }
    bool operator==(const iterator& other) const { return at == other.at; }
  };

  __forceinline__ T& operator[](kiln::index k) const {
    return this->__kiln_element(__kiln_within(k, this->size(), "a private array"));
  }
  /// The first index varies fastest.
  __forceinline__ T& operator()(auto... at) const {
    static_assert(sizeof...(at) == Storage::rank, "a private array takes one index for each of its extents");
    kiln::index k = 0;
    kiln::index stride = 1;
    int d = 0;
    ((k += stride * __kiln_within(at, this->extent(d), "a private array's dimension"), stride *= this->extent(d++)),
     ...);
    return (*this)[k];
  }
  iterator begin() const { return {this, 0}; }
  iterator end() const { return {this, this->size()}; }
  bool empty() const { return this->size() == 0; }
  void fill(const value_type& value) const {
    for (kiln::index k = 0; k < this->size(); ++k) (*this)[k] = value;
  }
};

/// Registers, the thread's part of the workspace, one array for the block, or a slice of the user's buffer.
enum class __kiln_private_storage { __registers, __thread_area, __block, __slices };

/// `Members` mirrors the host's object: an offset or a span, then the extents. `Size` is -1 unless all are folded.
template <class Members, long Size>
struct __kiln_extents : Members {
  static constexpr kiln::index size() { return Size; }
};
template <class Members>
struct __kiln_extents<Members, -1> : Members {
  template <int I = 1>
  kiln::index size() const {
    if constexpr (I == Members::__kiln_count) {
      return 1;
    } else {
      return this->__kiln_get(__kiln_at<I>{}) * size<I + 1>();
    }
  }
};

template <class T, class Members, long Size, __kiln_private_storage Where>
struct __kiln_private_base : __kiln_extents<Members, Size> {
  static constexpr int rank = Members::__kiln_count - 1;

  template <int I = 1>
  kiln::index extent(int d) const {
    if constexpr (I > rank) {
      return 1;
    } else {
      return d + 1 == I ? this->__kiln_get(__kiln_at<I>{}) : extent<I + 1>(d);
    }
  }

  __forceinline__ T* __kiln_first(const __kiln_place& place) const {
    if constexpr (Where == __kiln_private_storage::__slices) {
      return this->__kiln_0.data() + place.iteration * this->size();
    } else if constexpr (Where == __kiln_private_storage::__block) {
      return reinterpret_cast<T*>(place.block + reinterpret_cast<long>(this->__kiln_0));
    } else {
      return reinterpret_cast<T*>(place.area + reinterpret_cast<long>(this->__kiln_0) * place.lanes) + place.lane;
    }
  }
  __forceinline__ static T& __kiln_element_at(T* first, int lanes, kiln::index k) {
    if constexpr (Where == __kiln_private_storage::__thread_area && __kiln_interleaves)
      return __kiln_global(first)[k * lanes];
    if constexpr (Where == __kiln_private_storage::__slices) return __kiln_global(first)[k];
    return first[k];
  }
};

/// An array outside any vector. It is made anew for each iteration, so it can hold the address of its elements.
template <class T, class Members, long Size, __kiln_private_storage Where>
struct __kiln_direct : __kiln_private_base<T, Members, Size, Where> {
  using Base = __kiln_private_base<T, Members, Size, Where>;

  __forceinline__ __kiln_direct(const Members& members, const __kiln_place& place)
      : Base{{members}}, __kiln_data(this->__kiln_first(place)), __kiln_lanes(place.lanes) {}
  __forceinline__ __kiln_direct(const Members& members, T* registers) : Base{{members}}, __kiln_data(registers) {}

  __forceinline__ T& __kiln_element(kiln::index k) const {
    return this->__kiln_element_at(__kiln_data, __kiln_lanes, k);
  }
  T* data() const
    requires(Where == __kiln_private_storage::__slices || Where == __kiln_private_storage::__block)
  {
    return __kiln_data;
  }

  T* __kiln_data;
  int __kiln_lanes = 1;
};

/// An array inside a vector's element. All iterations read the same element, so each use works out the address.
template <class T, class Members, long Size, __kiln_private_storage Where>
struct __kiln_in_vector : __kiln_private_base<T, Members, Size, Where> {
  __forceinline__ T& __kiln_element(kiln::index k) const {
    const __kiln_place place = __kiln_here();
    return this->__kiln_element_at(this->__kiln_first(place), place.lanes, k);
  }
  T* data() const
    requires(Where == __kiln_private_storage::__slices || Where == __kiln_private_storage::__block)
  {
    return this->__kiln_first(__kiln_here());
  }
};

/// Zeroes bytes, not values: a KILN_SHARED struct may have initialisers of its own.
template <class Array>
__forceinline__ void __kiln_zero(const Array& array, long from = 0, long step = 1) {
  using T = typename Array::value_type;
  struct Bytes {
    unsigned char all[sizeof(T)];
  };
  for (long k = from; k < array.size(); k += step) array[k] = __builtin_bit_cast(T, Bytes{});
}

/// Room for an array in registers, with no constructor run.
template <class T, long Size>
union __kiln_register_array {
  __kiln_register_array() {}
  T __all[Size == 0 ? 1 : Size];
};

template <int Zero = 0>
__noinline__ void __kiln_arena_overrun(unsigned long needed, unsigned long arena) {
  char text[160];
  char* to = text;
  const auto say = [&](const char* words) {
    while (*words != 0) *to++ = *words++;
  };
  const auto count = [&](unsigned long number, bool commas) {
    char digits[28];
    int length = 0;
    do {
      if (commas && length % 4 == 3) digits[length++] = ',';
      digits[length++] = static_cast<char>('0' + number % 10);
    } while ((number /= 10) != 0);
    while (length > 0) *to++ = digits[--length];
  };
  say("kiln::local needs "), count(needed, true), say(" bytes of the arena, which has "), count(arena, true);
  say(". Launch with range.arena("), count(needed, false), say(") or more");
  *to = 0;
  kiln::check(false, text);
}

/// An array in the iteration's arena. Threads allocate different amounts, so their arenas can be interleaved only in
/// units of one size, 8 bytes. Elements that don't divide a unit go to a second arena, which isn't interleaved.
template <class T>
struct __kiln_arena_array {
  static_assert(__is_trivially_copyable(T) && alignof(T) <= 16,
                "kiln::local holds trivially copyable elements that are aligned to at most 16 bytes");
  static constexpr int rank = 1;
  // Then no element straddles two units of 8 bytes.
  static constexpr bool __kiln_in_units = __kiln_interleaves && sizeof(T) <= 8 && alignof(T) == sizeof(T);

  __forceinline__ explicit __kiln_arena_array(kiln::index count) : __kiln_size(count) {
    kiln::check(static_cast<unsigned long>(count) <= (1UL << 60) / sizeof(T),
                "kiln::local was given a length that is negative, or larger than any arena");
    if constexpr (!__kiln_has_arena) {
      if (count != 0) __kiln_arena_overrun(count * sizeof(T), 0);
    } else {
      const __kiln_place place = __kiln_here();
      __kiln_old_top = __kiln_arena_top();
      __kiln_start = (__kiln_old_top + alignof(T) - 1) / alignof(T) * alignof(T);
      if (count == 0) __kiln_start = __kiln_old_top;
      if (__kiln_end() > place.arena_bytes) __kiln_arena_overrun(__kiln_end(), place.arena_bytes);
      __kiln_arena_top() = __kiln_end();
      __kiln_lanes = place.lanes;
      __kiln_base = place.area + place.arena_offset * place.lanes;
      if constexpr (__kiln_in_units) {
        __kiln_base += 8 * place.lane;
      } else if constexpr (__kiln_interleaves) {
        __kiln_base += (place.arena_bytes + 15) / 16 * 16 * (place.lanes + place.lane);
      }
    }
  }
  __kiln_arena_array(const __kiln_arena_array&) = delete;
  __kiln_arena_array& operator=(const __kiln_arena_array&) = delete;
  /// If a later array was returned out of this one's scope, both stay allocated until the iteration ends.
  __forceinline__ ~__kiln_arena_array() {
    if constexpr (__kiln_has_arena) {
      if (__kiln_arena_top() == __kiln_end()) __kiln_arena_top() = __kiln_old_top;
    }
  }

  kiln::index size() const { return __kiln_size; }
  kiln::index extent(int d) const { return d == 0 ? __kiln_size : 1; }
  __forceinline__ T& __kiln_element(kiln::index k) const {
    const long byte = __kiln_start + k * sizeof(T);
    const long offset = __kiln_in_units ? (byte & ~7L) * __kiln_lanes + (byte & 7) : byte;
    return *__kiln_global(reinterpret_cast<T*>(__kiln_base + offset));
  }

 private:
  long __kiln_end() const { return __kiln_start + __kiln_size * sizeof(T); }

  unsigned char* __kiln_base = nullptr;
  long __kiln_old_top = 0;
  long __kiln_start = 0;
  kiln::index __kiln_size;
  int __kiln_lanes = 1;
};

namespace kiln {

template <class T>
using Local = __kiln_private<T, __kiln_arena_array<T>>;

/// `count` uninitialised elements from the iteration's arena, freed at the end of the result's scope.
template <class T>
[[nodiscard]] __forceinline__ Local<T> local(index count) {
  return Local<T>(count);
}

}  // namespace kiln
