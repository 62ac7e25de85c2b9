"""Generating artifacts from stories, and keeping them in step."""
