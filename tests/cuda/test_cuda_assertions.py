"""The same tests, with the fixture `device` of this folder."""

from hard_inputs.test_assertions import *  # noqa: F403
