"""The steps of an audit, free of Prefect."""
