"""Each module's `races(data)` yields `Race`s. `data` is the folder of published data, or None."""
