"""Effects that lag, interact or do nothing, and those that a panel shares."""

import numpy as np
import pandas as pd
import pytest

import probfc as pf
from probfc.forecasters.structural.holidays import read_holidays


def dated(values, step="D", start="2020-01-06"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=step))


def sizes(fitted):
    return fitted.effects().to_frame()["size"]


@pytest.mark.parametrize("lag", [1, 5])
def test_a_regressor_that_acts_later_is_found_and_named(lag):
    rng = np.random.default_rng(lag)
    x = rng.normal(size=305)
    truth = 50 + 4 * np.roll(x, lag)
    fitted = pf.StructuralGP().fit(dated(rng.normal(truth[:300])), {"mail": x})
    np.testing.assert_allclose(fitted.forecast(5).median, truth[300:], atol=1)
    assert sizes(fitted)[f"mail, {lag} day{'s' * (lag > 1)} later"] == pytest.approx(4, abs=0.3)


def test_a_regressor_that_acts_only_by_day_says_at_which_hours():
    rng, hour = np.random.default_rng(0), np.arange(24 * 41) % 24
    x = rng.normal(size=len(hour))
    truth = 80 + 3 * x * (1 - np.cos(hour * np.pi / 12))
    fitted = pf.StructuralGP().fit(dated(rng.normal(truth[:-24]), "h"), {"heat": x})
    np.testing.assert_allclose(fitted.forecast(24).median, truth[-24:], atol=1.5)
    np.testing.assert_allclose(sizes(fitted).filter(like="heat at"), [0, 6], atol=0.6)


def test_useless_regressors_change_little_and_keep_their_doubt():
    rng = np.random.default_rng(2)
    y, X = dated(rng.normal(100, 5, 150)), rng.normal(size=(160, 25))
    fitted, without = pf.StructuralGP().fit(y, X), pf.forecast(y, 10)
    np.testing.assert_allclose(fitted.forecast(10).interval(), without.interval(), atol=2)
    assert np.median(fitted.effects()["upper"]) == pytest.approx(1.645 * 5 / 150**0.5, rel=0.3)


def test_a_regressor_that_never_varied_has_an_unknown_effect():
    y = np.random.default_rng(0).normal(9, 1, 40)
    table = pf.StructuralGP().fit(y, {"strike": np.zeros(40)}).effects()
    assert np.isnan(table["size"][0]) and "unknown" in repr(table)


def test_a_holiday_at_the_weekend_takes_nothing_more_away():
    times = pd.date_range("2021-01-04", periods=706)
    named = dict.fromkeys([*times[[30, 101, 163, 290, 365, 470, 547, 702, 705]]], "Feast")
    truth = np.where((times.day_of_week > 4) | times.isin(named), 50, 120)
    y = pd.Series(np.random.default_rng(0).normal(truth, 3), times)
    np.testing.assert_allclose(pf.forecast(y[:700], 6, holidays=named).median, truth[700:], atol=6)


def test_a_list_is_several_names_and_an_observed_day_is_its_holidays():
    given = {"2021-07-04": ["Fourth", "Fair"], "2021-07-05": "Fourth (observed)"}
    assert read_holidays(given)[1].tolist() == ["Fair", "Fourth", "Fourth"]


def test_a_bump_that_was_seen_once_is_no_season():
    t = np.arange(640)
    y = np.random.default_rng(0).normal(40 + 15 * np.exp(-(((t - 320) / 18) ** 2)), 1)
    assert np.abs(pf.forecast(dated(y), 60).median - 40).max() < 2


def under_the_panels_prior(new, others, exog=None, their_exog=None):
    fits = [pf.StructuralGP().fit(y, their_exog) for y in others]
    return pf.StructuralGP().fit(new, exog)._given(type(fits[0])._share(fits))


def test_a_first_offer_starts_from_the_others_and_an_update_keeps_that():
    rng, offer = np.random.default_rng(0), np.arange(120) % 11 == 5
    others = [dated(rng.poisson(level * (1 + offer))) for level in range(40, 100, 10)]
    new, planned = dated(rng.poisson(300, 61)), {"offer": np.arange(62) == 61}
    fitted = under_the_panels_prior(new[:60], others, planned, {"offer": offer})
    assert fitted.update(new).forecast(1).median == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize("months, swing", [(4, 0.4), (18, 0)])
def test_a_young_series_borrows_the_season_until_its_own_history_says_otherwise(months, swing):
    rng, wave = np.random.default_rng(0), np.cos(np.arange(54) * np.pi / 6)
    levels = range(50, 130, 10)
    others = [dated(rng.normal(k * (1 + 0.4 * wave[:48]), k / 30), "MS") for k in levels]
    truth = 200 * (1 + swing * wave)
    fitted = under_the_panels_prior(dated(rng.normal(truth[:48], 4), "MS")[-months:], others)
    np.testing.assert_allclose(fitted.forecast(6).median, truth[48:], rtol=0.2 * swing + 0.1)


def test_a_first_price_cut_gets_the_elasticity_of_products_at_other_prices():
    rng, cut = np.random.default_rng(0), 1 - 0.2 * (np.arange(120) % 11 == 5)
    fits = [
        pf.StructuralGP().fit(dated(rng.poisson(80 / cut**2)), {"price": usual * cut})
        for usual in (1, 2, 4, 9, 20, 50)
    ]
    new = pf.StructuralGP().fit(dated(rng.poisson(200, 60)), {"price": [7.0] * 60 + [5.6]})
    median = new._given(type(new)._share(fits)).forecast(1).median
    assert median == pytest.approx(200 / 0.8**2, rel=0.1)


@pytest.mark.parametrize("sold_last_year, shut", [(None, True), (50, False)])
def test_a_shop_shuts_on_the_holiday_that_the_others_did_unless_it_has_not(sold_last_year, shut):
    rng, times = np.random.default_rng(0), pd.date_range("2019-06-01", "2023-12-24")
    christmas = {f"{year}-12-25": "Christmas" for year in range(2019, 2024)}
    model, is_open = pf.StructuralGP(holidays=christmas), ~times.isin(pd.to_datetime([*christmas]))
    fits = [model.fit(pd.Series(rng.poisson(k * is_open), times)) for k in (60, 70, 80, 90)]
    y = pd.Series(rng.poisson(100, len(times)), times)["2022-10":]
    y["2022-12-25"] = sold_last_year or 0
    new = model.fit(y if sold_last_year else y["2023-06":])
    assert (new._given(type(new)._share(fits)).forecast(1).cdf(0) > 0.9) == shut


@pytest.mark.parametrize("typo", [2500, -999])
def test_a_mistyped_regressor_does_not_hide_its_effect(typo):
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(18, 5, 300), [8, 28])
    y, x[120] = dated(rng.normal(100 + 3 * x[:300], 3)), typo
    np.testing.assert_allclose(pf.forecast(y, 2, exog={"heat": x}).median, [124, 184], atol=5)
