"""The tables of evidence about models."""
