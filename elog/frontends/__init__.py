"""The command line, the REPL, the language server and the web application. They parse input and print."""
