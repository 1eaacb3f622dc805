"""The entry point, shared options and printing. Nothing slow is imported until a command runs."""
