"""Write vector kernels in Python and compile them with LLVM, so that users need no compiler.

A kernel is traced: running its Python emits its instructions. `for i in loop(n)` and `with when(c)` become
control flow in the kernel, whereas Python's own `for` and `if` unroll and specialise it.
"""
