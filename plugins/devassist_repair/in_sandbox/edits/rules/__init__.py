"""The kinds of slip, one family a file. `edits.rulebook` says what a rule is."""
