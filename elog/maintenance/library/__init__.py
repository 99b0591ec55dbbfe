"""A folder of wrappers with their test inputs, and the monitor that tests them all."""
