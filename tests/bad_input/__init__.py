"""The tables behind tests/test_bad_input.py."""
