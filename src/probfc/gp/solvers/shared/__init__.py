"""The parts that the four approximate solvers are built from.

All use `approximate` and `pilot` to size themselves and learn, and `pivots` and `low_rank` for
their algebra. `Sparse` and `Minibatch` share `bound`. `ConjugateGradient` and `KISS` share
`iterative`, `implicit` and `krylov`, and `KISS` adds `grid`.
"""
