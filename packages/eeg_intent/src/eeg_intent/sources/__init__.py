"""The head model, and sLORETA from electrodes to brain regions."""
