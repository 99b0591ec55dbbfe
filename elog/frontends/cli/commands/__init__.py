"""`elog NAME` is the function `NAME_command`, and its module is imported only when it is used.

Commands share a module only where they import much the same, since each import adds to start-up time.
"""
