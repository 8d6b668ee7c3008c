// Written for CUDA, as most extensions are. torch translates it when it builds for ROCm.
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/util/Half.h>

#include "scale.cuh"

template <typename T>
void scale(T* values, float factor, int64_t count) {
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  int64_t blocks = (count + BLOCK_SIZE - 1) / BLOCK_SIZE;
  scale_kernel<T><<<blocks, BLOCK_SIZE, 0, stream>>>(values, factor, count);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

template void scale(float*, float, int64_t);
template void scale(c10::Half*, float, int64_t);
