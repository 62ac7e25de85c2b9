"""`python -m storyproof`."""

from storyproof.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
