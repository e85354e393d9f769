// What a kernel sees of kiln::raw, and of a pointer or a buffer whose host type it doesn't know. Each converts to the
// kernel's own type if the sizes agree.

template <unsigned long __kiln_Bytes, unsigned long __kiln_Alignment>
struct alignas(__kiln_Alignment) __kiln_opaque {
  unsigned char __kiln_all[__kiln_Bytes];

  template <class __kiln_T>
    requires(sizeof(__kiln_T) == __kiln_Bytes && alignof(__kiln_T) <= __kiln_Alignment)
  operator const __kiln_T&() const {
    return *reinterpret_cast<const __kiln_T*>(__kiln_all);
  }
};

template <class __kiln_T>
void __kiln_call_needs_type() {
  static_assert(sizeof(__kiln_T) == 0,
                "the kernel doesn't know the type of these elements. Convert the buffer or pointer to a pointer to "
                "the kernel's own type, or take it as one");
}

template <class __kiln_Host>
struct __kiln_opaque_pointer {
  __kiln_Host* __kiln_data;

  template <__kiln_may_point<__kiln_Host> __kiln_T>
  operator __kiln_T*() const {
    return reinterpret_cast<__kiln_T*>(__kiln_data);
  }
  explicit operator bool() const { return __kiln_data != nullptr; }
  auto operator[](kiln::index) const { __kiln_call_needs_type<__kiln_Host>(); }
  auto operator->() const { __kiln_call_needs_type<__kiln_Host>(); }
};

template <class __kiln_Host>
struct __kiln_opaque_span {
  __kiln_Host* __kiln_data;
  kiln::index __kiln_size;

  __kiln_opaque_pointer<__kiln_Host> data() const { return {__kiln_global(__kiln_data)}; }
  kiln::index size() const { return __kiln_size; }
  bool empty() const { return __kiln_size == 0; }
  template <__kiln_may_point<__kiln_Host> __kiln_T>
  operator __kiln_T*() const {
    return data();
  }
  template <__kiln_may_point<__kiln_Host> __kiln_T>
  operator __kiln_span<__kiln_T>() const {
    return {reinterpret_cast<__kiln_T*>(__kiln_data), __kiln_size};
  }
  auto operator[](kiln::index) const { __kiln_call_needs_type<__kiln_Host>(); }
  auto begin() const { __kiln_call_needs_type<__kiln_Host>(); }
};
