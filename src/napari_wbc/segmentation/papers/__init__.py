"""The two published methods that ours is compared with."""
