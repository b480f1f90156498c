"""Checks on a change that claims to fix a bug."""
