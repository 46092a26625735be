import re

from probfc.examples import co2, gap


def test_co2(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    co2.main()
    rows = re.findall(r"^(.+?) +([\d.]+|-) +([\d.]+)% +([\d.]+)", capsys.readouterr().out, re.M)
    table = {name: row for name, *row in rows}
    assert float(table["GP"][0]) < float(table["seasonal naive"][0]) / 2
    assert 88 < float(table["GP + ACI"][1]) < 92
    assert (tmp_path / "co2.png").stat().st_size > 10_000


def test_gap(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    gap.main()
    at_data, in_gap = map(
        float, re.findall(r"^(?:at|in) the .* (\S+)$", capsys.readouterr().out, re.M)
    )
    assert in_gap > 10 * at_data
    assert (tmp_path / "gap.png").exists()
