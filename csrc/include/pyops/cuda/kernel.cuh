/* Everything that a CUDA kernel includes. NVRTC compiles it as C++17, with -default-device, which
 * makes every function a device function, and with --fmad=false, as the maths requires. */
#include "pyops/cuda/prelude.cuh"

/* Of maths that a long formula calls. */
#define PYOPS_OUT_OF_LINE static __attribute__((noinline, unused))
#define PYOPS_VECTOR_OUT_OF_LINE PYOPS_OUT_OF_LINE

#include "pyops/cuda/elements.cuh"
#include "pyops/cuda/faults.cuh"
#include "pyops/cuda/groups.cuh"
#include "pyops/cuda/native.cuh"
#include "pyops/cuda/tensors.cuh"

#include "pyops/cuda/atomics.cuh"
#include "pyops/cuda/pointwise.cuh"
#include "pyops/cuda/reduction.cuh"
#include "pyops/cuda/rowwise.cuh"
#include "pyops/cuda/stage.cuh"
