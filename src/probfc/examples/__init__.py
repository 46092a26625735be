"""Worked examples. Run one as ``python -m probfc.examples NAME``; figures are saved beside you."""
