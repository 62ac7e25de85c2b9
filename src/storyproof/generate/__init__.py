"""From criteria to rules, and from rules to test files."""
