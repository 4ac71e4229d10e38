"""`pyops.fuse`: from a Python function to one kernel."""
