"""What is checked of a run. Each finding is a `Check`."""
