"""What is built on runs: reports, diagnoses, comparisons, tables and pages."""
