"""What `vmap` stands on.

Under `vmap` a tensor has the shape of one example, and its storage says where all examples are. So
views, composites and autograd work unchanged, and only kernels and copies need a rule.
"""
