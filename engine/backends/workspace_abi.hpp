// What the host tells a kernel of the storage that it lends. The host includes this text too, and cached code depends
// on every line of it.
#ifndef __kiln_workspace_abi
#define __kiln_workspace_abi

struct __kiln_workspace {
  long __extent[4];
  unsigned long __iterations;
  /// A reduction's partial results: `__slots` of 8 bytes for each total. Or, for a grid with more blocks than slots,
  /// an int for each slot that says whether a block holds it.
  unsigned char* __partials;
  long __slots;
  /// The blocks' scratch arrays, `__block_bytes` for each slot. If null, they are in dynamic shared memory, and
  /// `__block_bytes` is where they begin there.
  unsigned char* __block_memory;
  long __block_bytes;
  long __thread_bytes;  ///< A thread's scratch arrays, then its arena.
  long __arena_offset;
  long __arena_bytes;
  long __lanes;         ///< Threads whose elements are interleaved.
  long __piece_length;  ///< On a CPU, the iterations behind one partial result.
};

/// Where each total goes.
struct __kiln_results {
  void* __to[8];
};

#endif
