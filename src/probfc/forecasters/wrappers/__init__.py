"""Forecasters that are built around other forecasters."""
