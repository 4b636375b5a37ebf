"""The compiled passes over floats, against NumPy."""

import numpy as np
import pytest

from fixedvq.estimators.loops import distortions, extremes, narrowed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (15, 3), (16, 20), (64, 2), (131, 33)])
def test_each_pass_agrees_with_numpy(shape, dtype):
    rng = np.random.default_rng(shape)
    rows = (rng.integers(-700, 700, shape) / 4).astype(dtype)  # with ties, and values past a byte
    centres, gains = rng.integers(-3, 3, shape[1]) / 2, 2.0 ** rng.integers(-2, 2, shape[1])
    codebook, labels = rng.normal(size=(5, shape[1])), rng.integers(0, 5, shape[0])
    assert np.array_equal(extremes(rows), [rows.min(axis=0), rows.max(axis=0)])
    assert np.array_equal(narrowed(rows, centres, gains), np.rint((rows - centres) * gains).clip(-128, 127))
    assert np.allclose(distortions(rows, codebook, labels), np.square(rows - codebook[labels]).sum(axis=1), rtol=1e-12)
    for place in {0, rows.size // 2, rows.size - 1}:
        (spoilt := rows.copy()).flat[place] = np.nan
        assert np.isnan(extremes(spoilt)[0]).tolist() == np.isnan(spoilt).any(axis=0).tolist()
