"""What a profile is made of: how a cell looks, and what reviewed cells say of the next one."""
