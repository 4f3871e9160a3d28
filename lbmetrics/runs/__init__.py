"""Finding runs among files, scoring them, and reporting and storing the result."""
