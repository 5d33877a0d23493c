"""From the returns of runs to scores, intervals and verdicts."""
