"""Many series at once: the runner, their fits, joint paths and reconciliation."""
