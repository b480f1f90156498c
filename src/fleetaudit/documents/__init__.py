"""The audit of documents: what its finders return, and its account of cited numbers."""
