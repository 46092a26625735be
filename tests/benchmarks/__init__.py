"""Speed and accuracy beside other libraries. Needs the `bench` extra; see docs/performance.md."""
