"""Writes a patch for a bug, and tries to break it."""
