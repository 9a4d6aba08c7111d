"""A second look at a patch that the tests accept."""
