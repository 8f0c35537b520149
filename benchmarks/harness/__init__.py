"""Sets up the contenders, measures them in turn and reports the results."""
