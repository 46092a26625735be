import re

from probfc.examples import panel


def test_pooling_gains_and_the_total_adds_up(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(panel, "ENDS", panel.ENDS[-1:])
    panel.main()
    text = capsys.readouterr().out
    apart, pooled = map(float, re.search(r"^Naive +(\S+) +(\S+)$", text, re.M).groups())
    assert pooled < apart and "at most 0 from" in text
    assert (tmp_path / "panel.png").stat().st_size > 10_000
