#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

/// Fills a thrust::device_vector with 0, 1, 2..., lends it to `work`, and sums it: all in the stream's order.
[[nodiscard]] double sum_with_thrust(std::size_t count, cudaStream_t stream, const std::function<void(double*)>& work);
