"""Run a Python port under the tracer, in a process and a directory of its own."""
