"""The same tests, with the fixture `device` of this folder."""

from hard_inputs.test_masks import *  # noqa: F403
