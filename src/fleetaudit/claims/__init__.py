"""The audit of claims: whether work that is reported as done was done."""
