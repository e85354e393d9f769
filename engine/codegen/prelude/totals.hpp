// The accumulators of Kernel::reduce, and the description of an iteration's workspace.

/// `How` is detail::Combine: 1 for a sum, 2 for a minimum and 3 for a maximum.
template <int Position, class T, int How>
struct __kiln_total {
  using Value = T;
  static constexpr bool is_float = T(0.5) != 0;

  static constexpr T identity() {
    if constexpr (How == 1) {
      return 0;
    } else if constexpr (is_float) {
      const T infinity = __builtin_bit_cast(float, 0x7F800000U);
      return How == 2 ? infinity : -infinity;
    } else {
      const T most = T(~0UL >> (64 - 8 * sizeof(T) + (T(-1) < T(1))));
      return How == 2 ? most : T(~most);
    }
  }

  void add(T term) {
    if constexpr (How != 1) {
      // Every comparison with a NaN is false, so once `value` is a NaN it stays one.
      if ((How == 2 ? term < value : term > value) || (is_float && term != term)) value = term;
    } else if constexpr (is_float) {
#ifndef __CUDACC_RTC__
      // Lets a row be summed with SIMD instructions. The compiler picks one order, which every launch then keeps.
#pragma clang fp reassociate(on)
#endif
      value += term;
    } else {
      value = T(static_cast<unsigned long>(value) + static_cast<unsigned long>(term));
    }
  }

  static T& partial(const __kiln_workspace& workspace, long slot) {
    return *reinterpret_cast<T*>(workspace.__partials + 8 * (Position * workspace.__slots + slot));
  }
  void deliver(const __kiln_results& results) const { *static_cast<T*>(results.__to[Position]) = value; }

  T value = identity();
};

template <class... Totals>
struct __kiln_totals : Totals... {
  static constexpr int count = sizeof...(Totals);

  template <class F>
  __forceinline__ void each(const F& f) {
    (f(static_cast<Totals&>(*this)), ...);
  }

  /// Runs an iteration, and adds what it returns: one term for all totals, or a struct with a member for each.
  template <class Iteration>
  __forceinline__ void take(const Iteration& iteration) {
    if constexpr (count == 0) {
      (void)iteration();
    } else if constexpr (requires { static_cast<double>(iteration()); }) {
      const auto term = iteration();
      (Totals::add(static_cast<typename Totals::Value>(term)), ...);
    } else if constexpr (!requires { sizeof(iteration()); }) {
      static_assert(sizeof(Iteration) == 0, "the entry of a reduction must return its term, and this one is void");
    } else {
      add_members(iteration());
    }
  }

 private:
  __forceinline__ void add_each(const auto&... terms) {
    (Totals::add(static_cast<typename Totals::Value>(terms)), ...);
  }

  // clang-format off
  __forceinline__ void add_members(const auto& one_member_for_each_reduction) {
    const auto& terms = one_member_for_each_reduction;
    if constexpr (count == 1) { const auto& [a] = terms; add_each(a); }
    if constexpr (count == 2) { const auto& [a, b] = terms; add_each(a, b); }
    if constexpr (count == 3) { const auto& [a, b, c] = terms; add_each(a, b, c); }
    if constexpr (count == 4) { const auto& [a, b, c, d] = terms; add_each(a, b, c, d); }
    if constexpr (count == 5) { const auto& [a, b, c, d, e] = terms; add_each(a, b, c, d, e); }
    if constexpr (count == 6) { const auto& [a, b, c, d, e, f] = terms; add_each(a, b, c, d, e, f); }
    if constexpr (count == 7) { const auto& [a, b, c, d, e, f, g] = terms; add_each(a, b, c, d, e, f, g); }
    if constexpr (count == 8) { const auto& [a, b, c, d, e, f, g, h] = terms; add_each(a, b, c, d, e, f, g, h); }
  }
  // clang-format on
};

/// An iteration's number and its part of the workspace. The back end's workspace prelude fills it in, and defines
///
///   __kiln_place __kiln_here();   the running iteration's, from any function, if __kiln_is_ambient
///   long& __kiln_arena_top();     the bytes of its arena that the iteration is using, if __kiln_has_arena
///   void __kiln_block_ready();    waits until the block's scratch arrays are zeroed
///   bool __kiln_interleaves;      whether `lanes` can be more than 1
struct __kiln_place {
  unsigned char* area;   ///< The storage of `lanes` threads, interleaved. This thread is number `lane` of them.
  unsigned char* block;  ///< The block's scratch arrays.
  long iteration;
  long arena_offset;
  long arena_bytes;
  int lane;
  int lanes;
  /// This thread zeroes every `__step`th element of its block's arrays, from `__from`.
  long __from;
  long __step;
};
