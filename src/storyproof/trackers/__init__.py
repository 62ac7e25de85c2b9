"""Clients for issue trackers and test managers."""
