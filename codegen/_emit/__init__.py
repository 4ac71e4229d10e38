"""Turns plans into text: one module per output."""
