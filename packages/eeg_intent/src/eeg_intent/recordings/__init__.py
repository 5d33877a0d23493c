"""Finding, reading and cleaning recordings."""
