"""Results in, text out. Nothing here touches a process."""
