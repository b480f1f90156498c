"""An immutable, masked copy of the audited tree, and its division into shards."""
