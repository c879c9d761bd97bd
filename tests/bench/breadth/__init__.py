"""Every feature through its real interface, on inputs that nothing was tuned to."""
