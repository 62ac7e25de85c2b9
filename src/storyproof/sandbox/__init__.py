"""Isolated execution of users' and models' code."""
