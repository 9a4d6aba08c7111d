"""Running tests against an edit, in a fork, as cheaply as can be. Start at `trial_runner`."""
