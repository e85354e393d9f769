#pragma once

#include <cstddef>

namespace kiln::bench {

/// cub::DeviceReduce::Sum. Returns the temporary bytes that it needs; with null `temporary`, that is all it does.
std::size_t cub_sum(void* temporary, std::size_t temporary_bytes, const float* values, float* result, int count,
                    void* stream);

}  // namespace kiln::bench
