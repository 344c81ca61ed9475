# port.py is a sample for the tests of traces, not a module to import.
collect_ignore = ["port.py"]
