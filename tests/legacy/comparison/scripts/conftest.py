# These are ports that test_ports.py runs on its own data, not modules to import.
collect_ignore_glob = ["*.py"]
