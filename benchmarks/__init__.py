"""Speed, memory and accuracy targets. Run each module with `python -m benchmarks.NAME`."""
