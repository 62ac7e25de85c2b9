"""Providers, and the one gateway to them."""
