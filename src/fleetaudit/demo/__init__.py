"""The demo: a small sample app with known bugs, and two fixes to check."""
