# Both hooks take their paths from storyproof.toml, or from `args`.
- id: storyproof-verify
  name: storyproof verify
  description: Run the tests of the acceptance criteria once, without mutants.
  entry: storyproof verify --no-mutation --repeats 1
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: storyproof-lint
  name: storyproof lint
  description: Find criteria that contradict each other.
  entry: storyproof lint
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
