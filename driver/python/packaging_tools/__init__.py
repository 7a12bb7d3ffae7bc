"""What `make dist` and `make wheel` run. It is not installed."""
