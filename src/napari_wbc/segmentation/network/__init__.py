"""The live network: what it sees, how it runs, and how its output becomes a type."""
