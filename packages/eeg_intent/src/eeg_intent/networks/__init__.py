"""Phase connectivity and graph metrics, on arrays."""
