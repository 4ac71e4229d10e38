"""The named tuples that operators return, each under its operator's name."""
