"""Each module's `report(data)` returns the Markdown of its section of the accuracy page."""
