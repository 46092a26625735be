"""The page of common mistakes shows what its code prints."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "mistakes.md"
BLOCK = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def test_the_damage_is_as_stated(capsys):
    names, blocks = {}, BLOCK.findall(PAGE.read_text(encoding="utf-8"))
    assert sum(bool(shown) for _, shown in blocks) == 10
    for code, shown in blocks:
        exec(code, names)
        printed = capsys.readouterr().out
        # Another platform may round a last digit the other way.
        assert numbers(printed) == pytest.approx(numbers(shown), rel=0.03), printed
