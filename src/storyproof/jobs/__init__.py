"""Planning, generating, proving and evaluating as jobs that have an owner. Nothing here knows of HTTP."""
