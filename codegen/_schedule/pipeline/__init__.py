"""Schedules a program that has subscripts of its own, as stages that the runtime runs in blocks.

docs/ir.md follows one formula through these modules, in this order: gathers, buffers (with
addresses and products), stages, groups, nests, lanes.
"""
