"""The client library of a coffee subscription shop."""
