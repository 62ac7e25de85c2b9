"""The command line: thin adapters over the workspace."""
