#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

/// Fills a thrust::device_vector with 0, 1, 2..., passes its memory to `work`, and returns its sum. All three steps are
/// queued on the stream.
[[nodiscard]] double sum_with_thrust(std::size_t count, cudaStream_t stream, const std::function<void(double*)>& work);
