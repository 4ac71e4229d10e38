"""What a tensor is made of: dtypes, devices, sizes and storages. It knows no autograd."""
