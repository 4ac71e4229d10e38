"""The module `pyops.fft`, and round trips through `stft`."""

import numpy as np
import pytest

import pyops
from generator.miniature import python_output
from operators.arrays import LAYOUTS, to_array, to_tensor


def test_the_module_is_there_before_scipy_is():
    program = "import sys, pyops; print(callable(pyops.fft.rfft), 'scipy' in sys.modules)"
    assert python_output("-c", program) == "True False\n"


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("length", [1, 16, 97])
def test_fft_is_the_sum_that_defines_it(layout, length):
    values = np.random.default_rng(0).standard_normal((3, length))
    waves = np.exp(-2j * np.pi * np.outer(range(length), range(length)) / length)
    x = layout(values, "float64")
    np.testing.assert_allclose(to_array(pyops.fft.fft(x)), values @ waves, atol=1e-11)
    np.testing.assert_array_equal(to_array(x), values)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(("n_fft", "win_length", "hop"), [(64, 64, 16), (63, 40, 7)])
def test_istft_undoes_stft(normalized, n_fft, win_length, hop):
    values = np.random.default_rng(1).standard_normal((2, 1001))
    window = pyops.hann_window(win_length, dtype=pyops.float64)
    framing = n_fft, hop, win_length, window
    spectra = pyops.stft(to_tensor(values), *framing, normalized=normalized, return_complex=True)
    signal = pyops.istft(spectra, *framing, normalized=normalized, length=1001)
    np.testing.assert_allclose(to_array(signal), values, atol=1e-12)


def test_istft_refuses_windows_that_leave_a_sample_out():
    with pytest.raises(RuntimeError, match="add up to zero"):
        pyops.istft(pyops.ones(5, 4, dtype=pyops.complex64), 8, 8, window=pyops.hann_window(8))
