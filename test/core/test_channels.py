import pytest

from softsense_ros.core.channels import find_channel, get_score_key, parse_name, short_names
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.layout import is_numbered


@pytest.mark.parametrize(
    ("name", "deviation"),
    [
        ("tip_x_m", "tip_x_std_m"),
        ("Tip X (mm)", "Tip X_std_mm"),
        ("stretch", "stretch_std"),
        ("flow_in", "flow_in_std"),
        ("sensor_7", "sensor_7_std"),
        ("n", "n_std"),
    ],
)
def test_a_word_goes_before_a_known_unit(name, deviation):
    assert parse_name(name).with_word("std") == deviation


def test_a_channel_is_found_in_any_spelling_and_unit_of_its_kind():
    names = ["Pressure (psi)", "pressure_v", "bend [°]"]
    assert find_channel("pressure_kpa", names) == ("Pressure (psi)", pytest.approx(6.894757))
    assert find_channel("bend_rad", names) == ("bend [°]", pytest.approx(0.01745329))
    assert find_channel("bend_m", names) is None


def test_letters_that_look_like_units_do_not_merge_channels():
    assert short_names(["pad_m", "pad_n", "flex_v"]) == ["pad_m", "pad_n", "flex"]


def test_only_a_number_may_follow_a_standard_name():
    names = ["pressure_kpa", "pressure_12_bar", "pressure_2_v", "pressure_supply_kpa"]
    assert [is_numbered(name, "pressure_pa") for name in names] == [True, True, False, False]


@pytest.mark.parametrize(
    "names",
    [
        ("Strain +X", "Strain -X", "Strain X"),
        ("x+", "x-", "x", "x'"),
        ("Strain (+45)", "Strain (-45)", "Strain (45)"),
        ("load_+_n", "load_-_n"),
        ("x+_mm", "x-_mm", "x_mm"),
        ("taxel_1_11", "taxel_11_1", "taxel_111"),
        ("At 1.5 (mm)", "At 15 (mm)"),
        ("strain", "Strain (%)"),
        ("Stiffness (N/m)", "Stiffness (N/mm)"),
        ("stiffness_n_per_m", "stiffness_n_per_mm"),
        ("Stiffness N/m", "Stiffness N/mm"),
        ("P (MPa)", "P (mPa)"),
    ],
)
def test_different_names_are_different_channels(names):
    for name in names:
        assert find_channel(name, set(names) - {name}) is None


@pytest.mark.parametrize(
    "name",
    [
        "Tip X (mm)",
        "tip-x-mm",
        "TIP.X [mm]",
        "Tip - X / mm",
        "TipX, mm",
        "=Tip X (mm)",
        "Tip X - mm",
    ],
)
def test_case_and_separators_do_not_matter(name):
    assert find_channel("tip_x_m", [name]) == (name, 1e-3)


def test_a_name_that_matches_two_channels_is_rejected():
    with pytest.raises(SoftSenseError, match="'p_kpa' and 'p_psi' may each be 'p_pa'"):
        find_channel("p_pa", ["p_kpa", "p_psi"])


def test_outputs_never_share_a_score_key():
    outputs = ["tip_mm", "load_n", "load_mm", "overall_mm"]
    keys = [get_score_key(output, outputs) for output in outputs]
    assert keys == ["tip", "load_n", "load_mm", "overall_mm"]
