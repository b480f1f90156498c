"""Findings, votes and the rules that turn votes into a status."""
