"""The Python API, which composes the other packages."""
