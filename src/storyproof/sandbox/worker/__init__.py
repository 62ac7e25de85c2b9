"""The half of the sandbox that runs under the project's own interpreter.

storyproof is not installed there, so this package is loaded from its folder under another name. It keeps to
Python 3.9, the standard library, pytest 7 and relative imports. Requests and events are JSON objects.
"""
