/* HOST_DEVICE marks an inline function that CUDA kernels call too. Such a function must be valid as both C and C++. */
#pragma once

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif
