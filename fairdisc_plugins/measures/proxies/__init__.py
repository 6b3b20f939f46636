"""Which single columns stand in for a sensitive one."""
