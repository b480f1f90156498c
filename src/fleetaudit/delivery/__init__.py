"""Patches as git takes them: a patch file, commits on a branch, and draft pull requests."""
