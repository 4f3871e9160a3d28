"""What every other part needs: checked arguments, text from bytes, safe writing, and warnings."""
