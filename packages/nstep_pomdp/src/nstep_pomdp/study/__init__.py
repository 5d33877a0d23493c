"""From a grid of runs to stacks, stored results and a report."""
