"""Audit a whole codebase with a fleet of language-model agents."""
