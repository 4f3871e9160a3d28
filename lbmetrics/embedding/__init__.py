"""Embeddings, for the semantic half of T4."""
