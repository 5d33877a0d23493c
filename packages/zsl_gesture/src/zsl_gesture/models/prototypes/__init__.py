"""The default method: a prototype for every word, beside a kernel classifier of the classes that have clips."""
