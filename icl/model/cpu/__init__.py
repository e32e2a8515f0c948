"""The tuned CPU engine: ICL's forward pass, backward pass and Adam as vector kernels.

`engine` is the entry point. It allocates the structs of `memory` and runs the `passes`, which are made of
`layers`, `norms`, `contrast`, `adam` and `products`. All of those are written in the small language of `jit`.
"""
