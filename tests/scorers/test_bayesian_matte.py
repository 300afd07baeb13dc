import numpy as np
import pytest

from annograde.scorers._bayesian_matte import bayesian_matte

COLUMNS = np.broadcast_to(np.arange(45), (70, 45))
FOREGROUND, BACKGROUND = COLUMNS < 12, COLUMNS >= 33


def composite(alpha, front, back):
    noise = np.random.default_rng(0).normal(0, 2, (*alpha.shape, 1))
    blend = alpha[..., None] * front + (1 - alpha[..., None]) * back + noise
    return blend.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("front", "back"),
    [((220, 40, 40), (30, 60, 200)), ((230,) * 3, (20,) * 3)],
    ids=["colour", "grey"],
)
def test_a_soft_edge_is_recovered(front, back):
    alpha = np.clip((30 - COLUMNS) / 15, 0, 1)
    matte = bayesian_matte(composite(alpha, front, back), FOREGROUND, BACKGROUND)
    assert np.abs(matte - alpha).max() < 0.2
    assert (matte[FOREGROUND] == 1).all()
    assert (matte[BACKGROUND] == 0).all()


def test_models_are_local_so_colours_may_swap_sides():
    upper = (np.arange(70) < 35)[:, None, None]
    red, blue = (220, 40, 40), (30, 60, 200)
    alpha = (COLUMNS < 20).astype(float)
    pixels = composite(alpha, np.where(upper, red, blue), np.where(upper, blue, red))
    matte = bayesian_matte(pixels, FOREGROUND, BACKGROUND)
    away_from_the_swap = np.r_[:16, 56:70]
    assert np.abs(matte - alpha)[away_from_the_swap].max() < 0.1


def test_a_mixture_tells_stripes_from_their_mean_colour():
    stripes = np.where((np.arange(70) % 2)[:, None, None], (250, 250, 20), (10, 10, 240))
    alpha = (COLUMNS < 20).astype(float)
    matte = bayesian_matte(composite(alpha, stripes, (130, 130, 130)), FOREGROUND, BACKGROUND)
    assert np.abs(matte - alpha).mean() < 0.02
