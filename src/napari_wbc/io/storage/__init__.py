"""What every file that we write is built from. Nothing here knows one of them by name."""
