"""Baselines, and forecasters made of a regressor or of a function. Start with `baselines.py`."""
