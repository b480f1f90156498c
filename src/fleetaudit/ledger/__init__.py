"""The DuckDB ledger: append-only events, and the state that they add up to."""
