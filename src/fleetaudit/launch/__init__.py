"""Start the flows safely: in a folder of our own, with a Prefect server to talk to."""
