"""Runs model-written reproductions against the snapshot, confined."""
