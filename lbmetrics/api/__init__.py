"""The public functions that take whole runs. `lbmetrics` exports them."""
