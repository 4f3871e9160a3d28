"""From files, frames and iterables to checked rows. Nothing here knows how a row is scored."""
