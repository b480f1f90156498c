"""Prefect tasks: one file for each box of the DAG."""
