/* Everything that a CUDA kernel includes. NVRTC compiles it as C++17, with -default-device, which
 * makes every function a device function, and with --fmad=false, as the maths requires. */
#include "pyops/cuda/prelude.cuh"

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
