"""Prints the PTX of a CUDA kernel. It needs NVVM, but no GPU."""

from numba import cuda, float32, njit
from numba.cuda.cudadrv import nvvm

CAPABILITY = (7, 5)
nvvm.get_supported_ccs = lambda: (CAPABILITY,)  # It would ask the CUDA runtime.


def axpy(a, x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] += a * x[i]


njit(lambda: 1)()  # The tracer sets Numba up at its first compilation for the CPU.
print(cuda.compile_ptx(axpy, (float32, float32[::1], float32[::1]), cc=CAPABILITY)[0])
