"""From a grid of runs to stacks, jobs and stored results."""
