"""From syntax trees to Python: link, lower, bind, stratify, plan, emit. `program.py` runs the passes."""
