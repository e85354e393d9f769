// The mirrors of host arrays. A kernel sees one interface, wherever the elements are: in place (stored), in the code
// (folded), or in global memory, with a length that is in the code (indirect) or a run-time value (dynamic).

template <class Storage>
struct __kiln_array : Storage {
  constexpr const auto& operator[](kiln::index i) const {
    return this->data()[__kiln_within(i, this->size(), "an array")];
  }
  constexpr const auto* begin() const { return this->data(); }
  constexpr const auto* end() const { return this->data() + this->size(); }
  constexpr const auto& front() const { return (*this)[0]; }
  constexpr const auto& back() const { return (*this)[this->size() - 1]; }
  constexpr bool empty() const { return this->size() == 0; }
};

template <class T, kiln::index N>
struct __kiln_stored {
  using value_type = T;
  T __kiln_elements[N];
  static constexpr kiln::index size() { return N; }
  constexpr const T* data() const { return __kiln_elements; }
};

template <class Values, class T, kiln::index N>
struct __kiln_folded {
  using value_type = T;
  static constexpr kiln::index size() { return N; }
  static constexpr const T* data() { return Values::__kiln_elements; }
};

template <class T>
struct __kiln_empty {
  using value_type = T;
  static constexpr kiln::index size() { return 0; }
  static constexpr const T* data() { return nullptr; }
};

template <class T, kiln::index N>
struct __kiln_indirect {
  using value_type = T;
  const T* __kiln_elements;
  static constexpr kiln::index size() { return N; }
  const T* data() const { return __kiln_global(__kiln_elements); }
};

template <class T>
struct __kiln_dynamic {
  using value_type = T;
  const T* __kiln_elements;
  kiln::index __kiln_size;
  kiln::index size() const { return __kiln_size; }
  const T* data() const { return __kiln_global(__kiln_elements); }
};

/// The element of an empty vector, where the host type's members couldn't be learnt.
struct __kiln_unknown {
  static constexpr bool __kiln_is_unknown = true;
};
