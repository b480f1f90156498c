"""The lens library and the verifiers' questions, as data."""
