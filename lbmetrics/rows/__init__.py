"""The columns of a row, and what makes two rows one question."""
