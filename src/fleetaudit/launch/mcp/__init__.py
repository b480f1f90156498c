"""The server through which coding agents use an audit."""
