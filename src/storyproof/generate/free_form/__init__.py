"""Tests that a capable model writes freely, and their vetting."""
