"""Compiles what was generated, in parallel and only where it changed."""

import time

# Hardly any of the generator is imported before this, and none of a pack is read.
STARTED = time.time_ns()
