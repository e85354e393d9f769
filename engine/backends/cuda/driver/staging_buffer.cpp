#include "engine/backends/cuda/driver/staging_buffer.hpp"

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace kiln::cuda {
namespace {

/// Only the GPU reads these bytes next. Past the cache, they needn't be fetched first or written back later.
void copy_past_cache(std::byte* aligned_to, const std::byte* from, std::size_t size) {
  std::size_t done = 0;
#ifdef __SSE2__
  for (; size - done >= sizeof(__m128i); done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(aligned_to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(aligned_to + done, from + done, size - done);
}

}  // namespace

StagingBuffer::StagingBuffer(std::shared_ptr<Context> context, CUstream stream, std::size_t size)
    : context_(std::move(context)),
      stream_(stream),
      size_(size),
      memory_(context_->allocate(size, backend::MemoryKind::pinned)) {
  const Context::RelaxedScope scope(*context_);
  check(api().event_create(&read_, CU_EVENT_DISABLE_TIMING), "create an event");
}

StagingBuffer::~StagingBuffer() {
  context_->retire([event = read_] { api().event_destroy(event); }, 0);
}

bool StagingBuffer::try_fill(const std::byte* from) {
  const Context::RelaxedScope scope(*context_);
  if (api().event_query(read_) != CUDA_SUCCESS) return false;
  copy_past_cache(memory_.get(), from, size_);
  return true;
}

void StagingBuffer::note_queued() {
  const Context::Scope scope(*context_);
  check(api().event_record(read_, stream_), "record an event");
}

}  // namespace kiln::cuda
