"""The reports of the commands, and their figures."""
