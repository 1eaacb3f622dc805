"""The runner, shared options, the result base class, the registry and the executors."""
