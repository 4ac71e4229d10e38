"""Decides the loops of a program, as data that the C and the CUDA emitters print."""
