"""From files, frames and iterables to chunks of checked columns."""
