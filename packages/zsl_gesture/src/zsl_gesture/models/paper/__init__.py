"""The paper's method and its comparisons: an extractor of features, and a head that ties them to words."""
