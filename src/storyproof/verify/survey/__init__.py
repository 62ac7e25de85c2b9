"""Mutation testing of any pytest project, with no stories: every mutant gets a status."""
