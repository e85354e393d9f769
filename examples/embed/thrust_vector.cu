#include "thrust_vector.hpp"

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

double sum_with_thrust(std::size_t count, cudaStream_t stream, const std::function<void(double*)>& work) {
  thrust::device_vector<double> values(count);
  thrust::sequence(thrust::cuda::par.on(stream), values.begin(), values.end());
  work(thrust::raw_pointer_cast(values.data()));
  return thrust::reduce(thrust::cuda::par.on(stream), values.begin(), values.end());
}
