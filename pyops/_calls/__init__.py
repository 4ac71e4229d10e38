"""What generated operators stand on: binding arguments, and the in-place and `out=` forms."""
