"""Machine code for kernel functions: SIMD loops over arrays and over observations, compiled by LLVM."""
