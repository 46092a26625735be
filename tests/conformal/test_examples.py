import re

import pytest

from probfc.examples import quantiles, shift


@pytest.fixture
def shares(capsys, tmp_path, monkeypatch):
    """Run an example, and give the percentages on the last line that starts with each name."""
    monkeypatch.chdir(tmp_path)

    def run(example, names):
        example.main()
        assert (tmp_path / f"{example.__name__.rpartition('.')[2]}.png").stat().st_size > 10_000
        text = capsys.readouterr().out
        lines = [re.findall(rf"^{name}  .*%.*", text, re.MULTILINE)[-1] for name in names]
        return [[float(share) for share in re.findall(r"([\d.]+)%", line)] for line in lines]

    return run


def test_only_the_adaptive_methods_survive_the_shift(shares):
    static, aci, pid = (row[0] for row in shares(shift, ["static", "ACI", "PID"]))
    assert static == pytest.approx(41.7, abs=5)
    assert [aci, pid] == pytest.approx([90, 90], abs=2)


def test_the_wind_example_shows_what_it_says(shares):
    fixed, cqr, aci = shares(quantiles, ["fixed width", "CQR", "CQR with ACI"])
    assert fixed[0] < 80 and fixed[2] > 95  # winter and summer
    assert cqr[-1] > 93 and aci[-1] == pytest.approx(90, abs=1.5)
