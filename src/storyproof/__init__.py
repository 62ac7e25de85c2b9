"""storyproof turns a user story into tests and gives each acceptance criterion a verdict."""
