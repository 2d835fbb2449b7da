"""Runs a submission on the sandbox's Python as it would run on Linux. See ../main.c."""
