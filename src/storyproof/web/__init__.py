"""The HTTP door to the job service."""
