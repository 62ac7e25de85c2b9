"""Writers of test suites. `storyproof.formats.suites` reads each of them back without loss."""
