"""The same tests, with the fixture `device` of this folder."""

from hard_inputs.test_lazy_copies import *  # noqa: F403
